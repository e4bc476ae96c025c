/* Keeps the journals. Every replica notes the Machines that go, so that the next leader writes what the last could not.
 * No journal is cached or watched, so one costs nothing until something happens. */
#pragma once

#include "server/controllers/journal/buffer.h"
#include "server/controllers/loop.h"

extern const Controller journal_controller; /* its state is a JournalBuffer */

/* For a leader that is about to stop: writes what is left, as far as that takes no more than a moment. */
void journal_flush(Loop *loop);
