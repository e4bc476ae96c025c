/* Notices what changes a deleting Machine's decision besides the Machine itself, and counts the orphans. */
#pragma once

#include "server/controllers/loop.h"

/* Its state is a ReleaseLimiter. It has no keys of its own: see steps.h. */
extern const Controller deletion_controller;
