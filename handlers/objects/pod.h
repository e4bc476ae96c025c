#pragma once

#include "handlers/objects/object.h"

typedef struct {
    Object meta;
    const char *labels;       /* a JSON object */
    bool is_active, is_ready; /* a budget guards no pod that is pending, finished or deleting */
    bool has_finished;
    bool tolerates_cordon;
    bool is_critical;   /* Gardener keeps its Node tainted until it is ready */
    bool stays_on_node; /* a DaemonSet's or a mirror pod, which no drain evicts */
} Pod;

ObjectParser pod_parse;

char *pod_selector_for_node(const char *node); /* a field selector; the caller frees it */
