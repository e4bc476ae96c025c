/* Deletes a shoot's old snapshots that no class, Machine, history or record refers to. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller snapshot_sweep_controller;
