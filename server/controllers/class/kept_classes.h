/* The pending revisions and lost classes of a Shoot that is switched off, kept for the next Shoot of its namespace. */
#pragma once

#include "server/shoots/shoot.h"

typedef struct KeptClasses KeptClasses;

KeptClasses *kept_classes_new(Shoot *shoot);
void kept_classes_free(KeptClasses *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeptClasses, kept_classes_free)

bool kept_classes_prune(KeptClasses *kept, const Caches *caches); /* false when no Machine needs any */
void kept_classes_hand_over(const KeptClasses *kept, Shoot *shoot);
