/* The process's metrics, in Prometheus's text format. Label values are our own words or a namespace's name. */
#pragma once

#include <glib.h>

typedef enum {
    METRIC_BUILD_INFO,
    METRIC_ADMISSION_REQUESTS,
    METRIC_ADMISSION_DURATION,
    METRIC_KEPT_CORDONS,
    METRIC_ENQUEUES,
    METRIC_QUEUE_DEPTH,
    METRIC_RETRIES,
    METRIC_RECONCILES,
    METRIC_ACTIONS,
    METRIC_API_REQUESTS,
    METRIC_WATCH_UP,
    METRIC_ORPHANS,
    METRIC_ORPHAN_AGE,
    METRIC_RELEASE_RECORDS,
    METRIC_STUCK_MACHINES,
    METRIC_STUCK_POOLS,
    METRIC_INVALID_PRESERVE_VALUES,
    METRIC_WEBHOOK_REACHABLE,
    METRIC_SHOOT_INFO,
    METRIC_SHOOT_WATCH_UP,
    METRIC_LEADER,
    METRIC_CERTIFICATE_EXPIRY,
    METRIC_PROCESS_MEMORY,
    METRIC_PROCESS_CPU,
    METRIC_COUNT
} Metric;

/* Values in the order in which metrics.c declares the metric's labels. */
typedef struct {
    const char *values[3];
} Labels;
#define LABELS(...) ((Labels){{__VA_ARGS__}})
#define NO_LABELS ((Labels){{NULL}})

void metrics_add(Metric counter, Labels labels, double amount);
void metrics_set(Metric metric, Labels labels, double value);
void metrics_add_series(Metric metric, Labels labels, double value); /* one that it is known not to have */
void metrics_observe(Metric histogram, Labels labels, double seconds);
void metrics_drop(Metric gauge); /* all of its series */

/* For a metric whose first label is shoot_namespace, and whose series go with their shoot. NULL is all shoots. */
void metrics_add_for_shoot(Metric metric, Labels labels, double amount);
void metrics_drop_shoot(Metric metric, const char *namespace);

char *metrics_render(void); /* the caller frees it */
