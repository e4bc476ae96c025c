/* The life of each content that a class has had. A class can change faster than the queue moves, and the cache has only
 * its latest state.
 *
 *   seen       The watch has delivered it. It is now a pending revision.
 *   saved      Its snapshot is written, or never can be.
 *   published  Machines may name it. Only the class's present content is published.
 *   forgotten  The history has it. The last state of a class that has gone stays while a Machine may need it.
 *
 * Any thread may call these. What they return are references. */
#pragma once

#include "handlers/class/published_revision.h"
#include "server/controllers/work.h"

/* Takes a change of the class's content, or its arrival or loss, before the cache forgets `old`. Returns whether
 * a revision is pending. */
bool class_tracker_see(Shoot *shoot, const MachineClass *old, const MachineClass *now, bool leads);

/* Takes a reference of its own. It has no class when the class has gone. */
void class_tracker_publish(Shoot *shoot, const char *name, PublishedRevision published);

/* The next three are for the worker of the class that `work` names. They keep the first failure in `error`, and go on.
 * This one saves the present content and publishes it. The result borrows `class`. */
PublishedRevision class_tracker_save_and_publish(Work *work, MachineClass *class, GError **error);

/* Saves the pending revisions but for `published`, which may be NULL; or only those of them that a Machine has. */
void class_tracker_save(Work *work, const MachineClass *published, bool only_in_use, GError **error);

/* For a class that has gone: publishes that, and saves what is pending, and its last state if a Machine has it. */
void class_tracker_save_lost(Work *work, GError **error);

/* How long the next change of the class has to wait. `begins` tells whether this is the first wait of a series. */
gint64 class_tracker_pace(Shoot *shoot, const char *name, bool *begins);

/* It has no class until one has been published for this very class. Without `class`, it has the one that was lost. */
PublishedRevision class_tracker_published(Shoot *shoot, const char *name, const MachineClass *class);
MachineClass *class_tracker_lost(Shoot *shoot, const char *name);

/* The pending revision or the lost class whose content the Machine has, or NULL. */
MachineClass *class_tracker_find(Shoot *shoot, const Machine *machine);
GPtrArray *class_tracker_pending(Shoot *shoot);
GPtrArray *class_tracker_all_lost(Shoot *shoot);

/* The revisions that the history lacks, the oldest first. Forget them once they are written. `class` may be NULL. */
GPtrArray *class_tracker_for_history(Shoot *shoot, const char *name, const MachineClass *class);
void class_tracker_forget(Shoot *shoot, const char *name, GPtrArray *revisions);

/* For what an earlier Shoot of the namespace knew. A lost class is not taken if one of its name is known. */
void class_tracker_add_pending(Shoot *shoot, const MachineClass *class);
bool class_tracker_add_lost(Shoot *shoot, const MachineClass *lost);

/* Forgets what nobody needs any more, and returns the classes that the leader has to reconcile for the rest. */
GPtrArray *class_tracker_prune(Shoot *shoot, bool leads);

/* Nothing is published in a new term. Pending revisions outlast it, since they may be the last copy. */
void class_tracker_begin_term(Shoot *shoot);
