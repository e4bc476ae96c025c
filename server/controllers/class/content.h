/* Finds the content that a Machine's fingerprint names. No cache holds it once the class is gone. */
#pragma once

#include "server/shoots/shoot.h"

/* `found` gets a snapshot with that content, or else one that is not sound, or NULL. A command has no `shoot`. */
bool content_find(ShootClient *client, Shoot *shoot, const Machine *machine, ReadOptions options, Snapshot **found,
                  GError **error);

/* Only the ConfigMap, for any fingerprint or "". `found` stays NULL unless that is sound. */
bool content_read_sound(ShootClient *client, const char *fingerprint, ReadOptions options, Snapshot **found,
                        GError **error);

/* The content that made the Machine's VM, or else the latest that is known, or NULL. `class` may be NULL. */
bool content_of_vm(ShootClient *client, const Machine *machine, const MachineClass *class, ReadOptions options,
                   Snapshot **found, GError **error);
