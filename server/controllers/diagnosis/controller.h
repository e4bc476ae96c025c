/* Examines each shoot as a whole, some seconds after a change and then for as long as anything in it is unsettled. It
 * keeps the findings in Events, and reads what only those need. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller diagnosis_controller;
