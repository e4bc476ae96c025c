/* What the two ports answer. */
#pragma once

#include "server/caches.h"
#include "server/sync.h"
#include "server/webhook/listener.h"

typedef struct {
    const Policy *policy;
    Caches *caches;
    void (*before_scrape)(void *data); /* brings the gauges up to date */
    void *scrape_data;
    atomic_bool stopping;
    _Atomic gint64 complained_at; /* about a bad request, in the log */
    Lock scraping;                /* guards the gauges that a scrape makes anew */
} Routes;

/* `data` is a Routes. */
HttpReply routes_admission(void *data, HttpRequest *request); /* POST /mutate, /validate */
HttpReply routes_probes(void *data, HttpRequest *request);    /* GET /metrics, /healthz, /readyz */
