/* The invariants about VMs that lose their Machines: records, the collector, the grace period and the release limit. */
#pragma once

#include "tests/simulation/cloud.h"

void accounts_start(int release_limit);
void accounts_check_change(const Change *change);
void accounts_check_collection(const Vm *vm, const cJSON *class);

void accounts_note_loss_seen(const Change *change); /* by the calling process's watch */
void accounts_note_vm_deletion(Vm *vm);             /* MCM is asking the provider for it */
void accounts_note_logged_record(const char *machine);
void accounts_note_move(void); /* at its start and at its end */
void accounts_note_rollback(void);

bool accounts_is_record(const cJSON *object); /* which may be NULL */
GPtrArray *accounts_records(void);

/* An operator deletes the record, unless its Machine exists. Without the VM, that says that the VM may go. */
void accounts_close(const cJSON *record, bool with_vm);

/* Whether the keeper may have had reason, of late, to make no stand-in. */
bool accounts_may_have_vms_at_risk(void);

const char *accounts_unfinished(const Vm **about); /* as invariants_unfinished() */

gint64 accounts_led_since(void); /* without a gap; NEVER while nobody leads */
