/* Cuts a watch's bytes into events, one to a line. */
#pragma once

#include "server/kube/status.h"

#define WATCH_MAX_EVENT ((size_t)8 * 1024 * 1024) /* well above an object of 3 MiB */

typedef enum { WATCH_PUT, WATCH_DELETED, WATCH_BOOKMARK } WatchEvent;

typedef struct {
    void (*on_event)(void *data, WatchEvent event, Json object);
    void *data;
    GString *partial; /* the start of a line, or NULL */
} WatchStream;

/* Fails on an ERROR event, and on anything that is not an event. */
bool watch_stream_feed(WatchStream *stream, const char *bytes, size_t length, GError **error);

void watch_stream_clear(WatchStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WatchStream, watch_stream_clear)
