/* The connection to one shoot of a seed: its client, and the watch of its Nodes. */
#pragma once

#include "server/kube/watcher.h"
#include "server/shoots/registry.h"

/* A call may come under discovery's lock. */
typedef struct {
    void *data;
    void (*on_change)(void *data, const char *namespace); /* of anything that provisioning goes by */
    void (*on_status)(void *data, Shoot *shoot);          /* it is new, or its mode or state is */
    void (*on_up)(void *data, Shoot *shoot);              /* its Nodes are being watched */
    void (*on_gone)(void *data, Shoot *shoot);            /* its Cluster or namespace is gone; on_loss follows */
    void (*on_loss)(void *data, Shoot *shoot);            /* it is no longer served */
    void (*on_node)(void *data, Shoot *shoot, const Node *old, const Node *now);
} DiscoveryListener;

typedef struct ShootConnection ShootConnection;

/* With a Shoot that is not in the registry yet. The watcher frees the connection, some time after shoot_connection_end.
 */
ShootConnection *shoot_connection_new(const char *namespace, Registry *registry, Watcher *watcher,
                                      const Options *options, const DiscoveryListener *listener);
void shoot_connection_end(ShootConnection *connection);
Shoot *shoot_connection_shoot(const ShootConnection *connection);

/* Connects with what that Secret holds. With NULL there is no connection, and requests fail at once. */
void shoot_connection_follow(ShootConnection *connection, const Provision *access);
void shoot_connection_retry(ShootConnection *connection); /* cuts a back-off short */

void shoot_connection_tick(ShootConnection *connection); /* about once a second */
