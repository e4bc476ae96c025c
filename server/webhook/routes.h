/* What the two ports answer. */
#pragma once

#include "server/controllers/manager.h"
#include "server/webhook/listener.h"

typedef struct {
    Manager *manager;
    atomic_bool stopping;
    _Atomic gint64 complained_at; /* about a bad request, in the log */
} Routes;

/* `data` is a Routes. */
HttpReply routes_admission(void *data, HttpRequest *request); /* POST /mutate, /validate */
HttpReply routes_probes(void *data, HttpRequest *request);    /* GET /metrics, /healthz, /readyz */
