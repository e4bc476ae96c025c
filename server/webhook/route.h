/* The paths of reviews: /mutate and /validate. In a seed, /shoots/NAMESPACE may come before them, and /KEY after. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name; /* mutate or validate; NULL for a path that is none of ours */
    char shoot[64];   /* a namespace; "" unless it is a shoot's path */
    const char *key;  /* points into the path; "" for none */
    char shown[96];   /* the path without the key, which is not for the log */
} Route;

Route route_parse(const char *path, bool is_seed);
