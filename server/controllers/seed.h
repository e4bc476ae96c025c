/* `--seed`: turns what discovery finds into work, and provisions each shoot. */
#pragma once

#include "handlers/reconcile/registration.h"
#include "server/controllers/keeper.h"
#include "server/shoots/discovery.h"

typedef struct Seed Seed;

/* Adds its controller to the keeper's loop, and its informers to `watcher`. */
Seed *seed_new(Keeper *keeper, Watcher *watcher, const Options *options);
void seed_free(Seed *seed);
Discovery *seed_discovery(const Seed *seed);

/* The rest is for the certificates, and for any thread. */

/* `on_owner` is called when the owner changes. Call this before the watcher starts. */
void seed_follow_owner(Seed *seed, void (*on_owner)(void *data), void *data);
void seed_set_bundle(Seed *seed, const char *bundle);

bool seed_has_listed_owner(const Seed *seed);

/* All but the bundle. Its owner is a reference. False while the owner is not known, or is going. */
bool seed_registration(const Seed *seed, Registration *registration);

/* Whether every shoot that is awake has that bundle. `laggard` gets one that has not; the caller frees it. */
bool seed_has_spread(const Seed *seed, const char *bundle, char **laggard);
