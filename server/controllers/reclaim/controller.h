/* Sees each reclaim to its end, whoever has begun it, and begins those of the loop's own records. Its key is a shoot.
 */
#pragma once

#include "server/controllers/loop.h"

extern const Controller reclaim_controller; /* its state is a ReclaimPace */
