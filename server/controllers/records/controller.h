/* Writes the records of Machines that went without our release. A key's name is the Machine's UID. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller records_controller;
