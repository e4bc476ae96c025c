/* Runs informers: all their watches on one thread, and each list on a thread that ends with it. */
#pragma once

#include "server/kube/informer.h"

typedef struct Watcher Watcher;
typedef struct Watch Watch;

Watcher *watcher_new(void);
void watcher_start(Watcher *watcher);
void watcher_stop(Watcher *watcher); /* after kube_client_stop on their clients; no listener is called after it */
void watcher_free(Watcher *watcher); /* with the informers and their stores */

/* Any thread may call the rest, listeners too. */

/* One that runs for as long as the watcher does. */
Store *watcher_add(Watcher *watcher, const InformerSpec *spec);

/* The usual case: no index, and one listener. */
Store *watcher_follow(Watcher *watcher, const char *name, KubeClient *client, const Query *query,
                      StoreListener *listener, void *data);

/* One of many, which take turns to connect and list. It starts switched off. */
Watch *watcher_add_one_of_many(Watcher *watcher, const InformerSpec *spec);

/* Switching it on also cuts a back-off short. Off, it has no connection and an empty store. */
void watch_switch(Watch *watch, bool on);
void watch_retire(Watch *watch); /* it is freed soon after */

void watcher_report(Watcher *watcher, cJSON *report); /* see informer_report */
