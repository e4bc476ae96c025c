/* What people do about the VM of a record, and what no reclaim may do. */
#pragma once

#include "tests/simulation/cloud.h"

/* A reclaim's Machine, or one with which somebody has adopted a VM. The other invariants are about the VM's first. */
bool reclaims_is_later_machine(const cJSON *machine);

/* Each picks one of the records. */
void reclaims_by_hand(void);
void reclaims_adopt_vm(void);
void reclaims_forge_record(void);
void reclaims_register_node(void);

void reclaims_check_change(const Change *change);

/* What is not over yet, or NULL. */
const char *reclaims_unfinished(const Vm **about);
