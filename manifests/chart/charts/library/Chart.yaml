apiVersion: v2
name: library
description: The templates that mcm-keeper's two charts share
type: library
version: 1.0.0
