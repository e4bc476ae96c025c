/* Writes the records of Machines that went without our release, and deletes a record whose VM has a Machine again. */
#pragma once

#include "server/controllers/keeper.h"

/* For the informers, on every replica. `data` is the Keeper. */
void records_on_machine(Keeper *keeper, const Machine *old, const Machine *now);
void records_on_machine_deleted(void *data, const void *last);
void records_on_record(Keeper *keeper, const Record *old, const Record *now);

/* The watch of a shoot's Machines can lag behind that of its Cluster. */
void records_note_shoot_gone(Keeper *keeper, const Shoot *shoot);

void records_enqueue_all(void *data, const char *reason);

bool records_reconcile(void *data, Work *work, GError **error); /* the name is a Machine's UID */
bool record_sweep_reconcile(void *data, Work *work, GError **error);
