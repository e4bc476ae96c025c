/* Reconciles a MachineClass: has its contents saved, mends its stamp, and then sends its Machines after it. */
#pragma once

#include "handlers/machine/carry.h"
#include "server/controllers/work.h"

extern const Controller class_controller;

/* Whether the Machine has to carry its class's content. `class` may be NULL. */
Carry class_carry_of(const ShootClient *client, const Machine *machine, const MachineClass *class,
                     const PublishedRevision *published);

/* One Event on the class speaks for the wakes of all its Machines. */
void class_report_wake(Work *work, const MachineClass *class);
