/* The shoots of a seed, as gardenlet and gardener-resource-manager run them.
 *
 * The first is the one with VMs and an MCM. The others have a class and two Machines with their Nodes. */
#pragma once

#include "handlers/base/containers.h"
#include "tests/simulation/network.h"

#define TOKEN_FORMAT "%s/%d" /* the shoot's name and a number */

typedef struct ModelShoot {
    Space *space;
    Server *server;
    const char *mode;
    bool is_hibernated, has_gone;
    gint64 leaving_since;
    gint64 enforced_until, served_until, awake_until; /* NEVER for as long as it is so */
    int token, revision;                              /* the last that was issued, and of its class */
    ShortText access_version;                         /* of the Secret, when the resource manager last looked */
} ModelShoot;

extern GPtrArray *shoots; /* NULL unless the episode has a seed. Those that have gone stay in it */

void shoots_start(void); /* with the first, whose Namespace has to exist */
ModelShoot *shoots_add(void);

void shoot_set_mode(ModelShoot *shoot, const char *mode);
void shoot_set_hibernated(ModelShoot *shoot, bool is_hibernated);
void shoot_rotate_token(ModelShoot *shoot);
void shoot_revoke_tokens(ModelShoot *shoot);

/* It goes as soon as it has no ManagedResource. */
void shoot_leave(ModelShoot *shoot, bool migrates);

/* For the first shoot, whose objects come back. */
void shoot_set_migrating(ModelShoot *shoot, bool is_migrating);

/* These give the keeper work in any but the first, and tell whether it is done. */
void shoot_edit_class(ModelShoot *shoot);
void shoot_recover_machine(ModelShoot *shoot);
bool shoot_is_woken(const ModelShoot *shoot);
bool shoot_is_uncordoned(const ModelShoot *shoot);
