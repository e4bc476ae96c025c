/* A class as its Machines are to know it. The loop first tries to save a content, and only then names it on a Machine.
 */
#pragma once

#include "handlers/objects/machine_class.h"

typedef struct {
    MachineClass *class; /* NULL until there is one; a reference */
    bool is_unsaved;     /* its snapshot could not be written */
    MachineClass *lost;  /* while the class is missing: its last state that this process saw, or NULL; a reference */
} Edition;

static inline void edition_clear(Edition *edition) {
    object_unref(edition->class);
    object_unref(edition->lost);
    *edition = (Edition){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edition, edition_clear)
