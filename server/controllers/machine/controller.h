/* Reconciles a Machine: its stamps, then its preservation. One that is deleting goes on to deletion/steps.c. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller machine_controller;
