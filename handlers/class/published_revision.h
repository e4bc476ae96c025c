/* A class as its Machines are to know it. The loop first tries to save a content, and only then names it on a Machine.
 */
#pragma once

#include "handlers/objects/machine_class.h"

typedef struct {
    MachineClass *class; /* NULL until there is one; a reference */
    bool is_unsaved;     /* its snapshot could not be written */
    MachineClass *lost;  /* while the class is missing: its last state that this process saw, or NULL; a reference */
} PublishedRevision;

static inline void published_revision_clear(PublishedRevision *published) {
    object_unref(published->class);
    object_unref(published->lost);
    *published = (PublishedRevision){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PublishedRevision, published_revision_clear)
