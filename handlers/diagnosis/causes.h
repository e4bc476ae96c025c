/* The parts of a diagnosis. Those that return true have filled the finding. */
#pragma once

#include "handlers/diagnosis/finding.h"

typedef bool Cause(const Symptoms *symptoms, Finding *finding);

/* What stops MCM whatever it is doing. */
Cause cause_mcm_down, cause_secret_missing, cause_class_invalid;

/* What the leader has reported, if it may still hold. */
Cause cause_reported;

/* For a drain before a deletion or an in-place update. */
Cause cause_in_drain;

/* For a Machine with MCM's finalizer or without, and for one that is not deleting. */
Cause cause_in_deletion, cause_in_life;

/* Since when the Machine has needed MCM. */
gint64 cause_waiting_since(const Machine *machine);

/* Says that MCM's last operation failed, and points to the likeliest cause: a Secret, or an edit of the class. */
void cause_report_error(const Symptoms *symptoms, Reason reason, const char *task, Finding *finding);
