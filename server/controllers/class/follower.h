/* A replica that does not lead may hold the only copy of a content that a Machine names: the leader may have started or
 * listed after the class had moved on. So it saves that copy itself, which is its only write for a shoot. Two replicas
 * cannot disagree in it, since a snapshot's name says what it holds. */
#pragma once

#include "server/controllers/loop.h"

extern const Controller class_follower_controller;

/* Looks at the class once the leader has had its time. */
void class_follower_enqueue(Loop *loop, const MachineClass *class, const char *reason);
