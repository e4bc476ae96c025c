/* What the two ports answer. */
#pragma once

#include "server/shoots/discovery.h"
#include "server/webhook/listener.h"
#include "server/webhook/quota.h"

typedef struct {
    const Policy *policy;
    Caches *caches;
    Registry *registry;
    const Discovery *discovery; /* NULL but in a seed */

    void *data;
    void (*before_scrape)(void *data);                                  /* brings the gauges up to date */
    bool (*is_key)(void *data, const char *namespace, const char *key); /* of a seed's or a shoot's paths */
    cJSON *(*report_activity)(void *data);

    Quota quota;

    atomic_bool stopping;
    _Atomic gint64 complained_at;    /* about a bad request, in the log */
    _Atomic gint64 logged_denial_at; /* on a shoot's review */
    Lock scraping;                   /* guards the gauges that a scrape makes anew */
} Routes;

/* `data` is a Routes. */
HttpReply routes_admission(void *data, HttpRequest *request); /* POST to a path of route.h */
void routes_admit(void *data, HttpRequest *request);
void routes_dismiss(void *data, HttpRequest *request);
HttpReply routes_probes(void *data, HttpRequest *request); /* GET /metrics, /healthz, /readyz, /debug/activity */
