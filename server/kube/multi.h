/* A libcurl multi handle on epoll. curl_multi_poll would be shorter, but it visits every transfer for each event.
 *
 * Any thread may wake it. The rest is for one thread. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>

typedef struct Multi Multi;

Multi *multi_new(void);
void multi_free(Multi *multi);

void multi_add(Multi *multi, CURL *handle, void *owner);
void multi_remove(Multi *multi, CURL *handle);

/* Moves the transfers on, after waiting for them until this monotonic time at most. Returns whether it was woken. */
bool multi_run(Multi *multi, gint64 until);
void multi_wake(Multi *multi);

/* The owner of a transfer that has ended, or NULL. */
void *multi_next_done(Multi *multi, CURLcode *result);
