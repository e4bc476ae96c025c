/* Finds the content that a Machine's fingerprint names. No cache holds it once the class is gone. */
#pragma once

#include "server/shoots/access.h"

/* `found` gets a snapshot with that content, or else one that is not sound, or NULL. */
bool content_find(Shoot *shoot, const Machine *machine, Look *look, Snapshot **found, GError **error);

/* Only the ConfigMap, for any fingerprint or "". `found` stays NULL unless that is sound. */
bool content_read_sound(Shoot *shoot, const char *fingerprint, Look *look, Snapshot **found, GError **error);

/* The content that made the Machine's VM, or else the latest that is known, or NULL. `class` may be NULL. */
bool content_of_vm(Shoot *shoot, const Machine *machine, const MachineClass *class, Look *look, Snapshot **found,
                   GError **error);
