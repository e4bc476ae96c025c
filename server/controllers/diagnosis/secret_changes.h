/* Has the Machines that fail at the provider woken when their credentials change. Secrets are not watched, so it reads
 * those of the failing Machines at each pass. */
#pragma once

#include "server/controllers/diagnosis/examination.h"

/* For the shoot's reconcile alone. */
bool secret_changes_reconcile(Work *work, const Examination *examination, GError **error);
