/* When a Machine carries its class's content in an annotation.
 *
 * In a migration Gardener takes a Machine's annotations to the new seed, but neither a snapshot nor a class that it no
 * longer wants. And while a snapshot cannot be written, nothing else would outlast a restart. */
#pragma once

#include "handlers/class/published_revision.h"
#include "handlers/objects/node.h"
#include "handlers/plan.h"

typedef enum {
    CARRY_AS_IT_IS,
    CARRY_NO_MORE,
    CARRY_NOW,
    CARRY_IF_MCM_LIVES, /* without MCM, the class goes because the migration is under way */
} Carry;

typedef struct {
    const Machine *machine;
    const MachineClass *class; /* NULL when it is missing */
    const PublishedRevision *published;
    const Node *node;
    bool node_is_unknown; /* there is a target, and its Nodes have not been listed */
} CarryFacts;

Carry carry_judge(const CarryFacts *facts);

bool carry_can_hold(const Machine *machine, const char *content);

/* `content` is what the Machine's fingerprint names; NULL takes the annotation off. */
void carry_decide(const Machine *machine, const char *content, Plan *plan);

/* For a patch that gives the Machine the published revision's fingerprint. */
void carry_patch_published(cJSON *patch, const Machine *machine, const PublishedRevision *published);

/* Saves what a Machine has brought. */
void carry_decide_snapshot(const Machine *machine, const char *content, const Policy *policy, Plan *plan);
