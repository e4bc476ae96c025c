#pragma once

#include "handlers/objects/object.h"

typedef struct {
    Object meta;
    bool stays_on_node; /* a DaemonSet's or a mirror pod, which no drain evicts */
} Pod;

ObjectParser pod_parse;
