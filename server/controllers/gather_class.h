/* Gathers what a stand-in is made of: a content and its Secrets. */
#pragma once

#include "server/controllers/gather.h"

GatherPart gather_stand_in, gather_snapshot, gather_secrets;
