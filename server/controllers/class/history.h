/* Keeps a class's history. It has a key of its own, so that no wake waits for it. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller history_controller;

/* A class that exists has its history enqueued when it is reconciled. This is for one that may have gone. */
void history_enqueue_if_lost(Loop *loop, const char *namespace, const char *class_name, const char *reason);
