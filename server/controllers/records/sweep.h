/* Deletes a record whose VM has a Machine again. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller record_sweep_controller;
