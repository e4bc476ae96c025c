/* The controllers of `--controllers=machine`, and what they share. */
#pragma once

#include "handlers/reconcile/carry.h"
#include "server/controllers/actor.h"
#include "server/controllers/pulse_reader.h"
#include "server/kube/watcher.h"
#include "server/shoots/access.h"

#define WATCH_NODES "nodes"

typedef struct {
    Actor *actor;
    const Clusters *clusters;
    Caches *caches;
    Controller class, history, machine, records, snapshot_sweep, stand_in_sweep, record_sweep, prober;
    PulseReader *pulse_reader;
    gint64 started_at; /* monotonic */
} Keeper;

/* Adds its controllers to the actor's loop, and its informers, which fill `caches`, to `watcher`.
 * `lease_client` has no rate limit. */
Keeper *keeper_new(Actor *actor, Caches *caches, KubeClient *lease_client, Watcher *watcher);
void keeper_free(Keeper *keeper);

void keeper_enqueue_machine(const Keeper *keeper, const Machine *machine, const char *reason);
void keeper_enqueue_machine_in(const Keeper *keeper, const Machine *machine, gint64 delay, const char *reason);
void keeper_enqueue_machines(const Keeper *keeper, GPtrArray *machines, const char *reason); /* takes `machines` */
void keeper_enqueue_shoot(Keeper *keeper, Shoot *shoot, const char *reason);                 /* all that it has */
void keeper_enqueue_users_of_target(Keeper *keeper, Shoot *shoot, const char *reason);
void keeper_enqueue_deletions(const Keeper *keeper, Shoot *shoot, const char *reason);
void keeper_enqueue_classes(Keeper *keeper, const char *reason); /* all, with their histories and snapshots */
void keeper_enqueue_lost_history(const Keeper *keeper, const char *namespace, const char *class_name,
                                 const char *reason); /* if that class is gone */

/* A state namespace may hold what belongs to another instance, and a seed has namespaces that are not ours. */
bool keeper_serves(const Keeper *keeper, const char *namespace);

/* `dependant`, a Machine's name, depends on MCM's pulse from then on, until it leaves the interlock. */
McmState keeper_ask_about_mcm(Keeper *keeper, Shoot *shoot, const char *dependant);

/* A sweep has one key for each shoot, and waits a moment so that a burst of changes costs one run. */
void keeper_request_sweep(const Controller *sweep, const char *namespace, const char *reason);

/* The rest is one to a file. `data` is the Keeper. */
void watches_add(Keeper *keeper, Watcher *watcher);
void sightings_note(Keeper *keeper, const MachineClass *old, const MachineClass *now);
void sightings_trim(Shoot *shoot, const char *name, guint kept); /* to the latest, and those that a Machine needs */
void sightings_review(Keeper *keeper, const char *reason);
void sightings_review_losses(Keeper *keeper, Shoot *shoot, const char *reason);
Carry carry_of(Shoot *shoot, const Machine *machine, const MachineClass *class, const Edition *edition);
void gauges_update(Keeper *keeper);
void stuck_gauge_update(Keeper *keeper);
void watches_on_node(Keeper *keeper, Shoot *shoot, const Node *old, const Node *now);
const char *prober_namespace(const Keeper *keeper); /* but in a seed, one probe speaks for all namespaces */
void prober_enqueue(Keeper *keeper, const char *namespace, gint64 delay);

bool class_reconcile(void *data, Work *work, GError **error);
bool history_reconcile(void *data, Work *work, GError **error);
bool machine_reconcile(void *data, Work *work, GError **error);
bool deletion_reconcile(Keeper *keeper, Shoot *shoot, const Machine *machine, Work *work, GError **error);
bool carry_reconcile(Keeper *keeper, Shoot *shoot, const Machine *machine, const MachineClass *class, Work *work,
                     GError **error);
bool prober_reconcile(void *data, Work *work, GError **error);
bool snapshot_sweep_reconcile(void *data, Work *work, GError **error);
bool stand_in_sweep_reconcile(void *data, Work *work, GError **error); /* the namespace "" looks for leftovers */

/* What machine.c and deletion.c both do. */
void machine_tell_wake(Keeper *keeper, Shoot *shoot, const MachineClass *class);
void deletion_end(Keeper *keeper, Shoot *shoot, const char *name);
