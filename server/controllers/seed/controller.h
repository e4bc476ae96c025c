/* `--seed`: turns what discovery finds into work, and provisions each shoot. */
#pragma once

#include "handlers/seed/registration.h"
#include "server/controllers/loop.h"
#include "server/shoots/discovery.h"

typedef struct Seed Seed;

/* Adds its controller to the loop, and its informers to `watcher`. */
Seed *seed_new(Loop *loop, Watcher *watcher, const Options *options);
void seed_free(Seed *seed);
Discovery *seed_discovery(const Seed *seed);

/* Whether that is the key of the shoot's paths, or with "" of the seed's. For any thread. */
bool seed_is_key(Seed *seed, const char *namespace, const char *key);

/* The rest is for the certificates, and for any thread. */

/* `on_owner` is called when the owner changes. Call this before the watcher starts. */
void seed_follow_owner(Seed *seed, void (*on_owner)(void *data), void *data);
void seed_set_certificates(Seed *seed, const char *uid, const char *bundle); /* of the certificate Secret */

/* All but the bundle. Its owner is a reference. False while a part is not known, or the owner is going. */
bool seed_registration(Seed *seed, Registration *registration);
bool seed_lacks_owner(Seed *seed); /* when that has failed: whether it is more than a cache that is not filled yet */

/* Whether every shoot that is awake has that bundle. `pending_shoot` gets one that has not; the caller frees it. */
bool seed_bundle_is_applied(const Seed *seed, const char *bundle, char **pending_shoot);
