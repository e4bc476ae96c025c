/* The parts of a diagnosis. Those that return true have filled the finding. */
#pragma once

#include "handlers/diagnosis/finding.h"

typedef bool Cause(const Symptoms *symptoms, Finding *finding);

/* What stops MCM whatever it is doing. */
Cause cause_mcm_down, cause_secret_missing, cause_class_invalid;

/* For a Machine with MCM's finalizer or without, and for one that is not deleting. */
Cause cause_in_deletion, cause_in_life;

/* Since when the Machine has needed MCM. */
gint64 cause_waiting_since(const Machine *machine);

/* Says that MCM's last operation failed, and points to the class if that was edited shortly before. */
void cause_report_error(const Symptoms *symptoms, Reason reason, const char *task, Finding *finding);
