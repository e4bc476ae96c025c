/* Keeps one Event for each finding of a shoot. While there is no finding, it sends no request. */
#pragma once

#include "server/config/description.h"
#include "server/controllers/diagnosis/examination.h"

/* For the shoot's reconcile alone. It asks for a timer while there is an Event to write, renew or withdraw. */
bool finding_events_reconcile(Work *work, const Examination *examination, GError **error);

FindingsState finding_events_state(Shoot *shoot);

/* Another replica may have written since. */
void finding_events_forget(Shoot *shoot);
