/* Reads MCM's Lease at intervals, for the shoots in which a Machine depends on it.
 *
 * It has a thread and a client of its own, so it waits for neither the queue nor the rate limit. It needs no limit:
 * one request serves all shoots. A watch would not do, since after a gap it replays old renewals. */
#pragma once

#include "server/controllers/loop.h"
#include "server/shoots/registry.h"

typedef struct PulseReader PulseReader;

/* Gets each Machine for which a reading changes anything. */
typedef void PulseListener(void *data, const char *namespace, const char *machine);

PulseReader *pulse_reader_new(KubeClient *client, Registry *registry, Loop *loop, PulseListener *listener, void *data);
void pulse_reader_start(PulseReader *reader);
void pulse_reader_stop(PulseReader *reader); /* returns when the thread has ended */
void pulse_reader_free(PulseReader *reader);

/* Somebody has begun to wait for proof, so the next reading may be due sooner. */
void pulse_reader_poke(PulseReader *reader);
