/* Corrects a decision that a command has made in the loop's place, for what the command cannot see or count on. */
#pragma once

#include "handlers/plan.h"

typedef enum {
    KEEPER_ENFORCES,
    KEEPER_OBSERVES,
    KEEPER_IS_DOWN,
    KEEPER_NOT_FOUND, /* there is none, or it runs without a Lease */
} KeeperState;

/* Promises nothing that this instance will not do. */
void prediction_allow_for_keeper(KeeperState keeper, Plan *plan);

/* For a release that was decided without the Node, which only the instance can see. */
void prediction_allow_for_unseen_node(const Machine *machine, Plan *plan);

/* In place of a decision whose facts may not be read: what the loop's notes on a deleting Machine tell. */
void prediction_from_notes(const Machine *machine, bool is_orphan, const Policy *policy, Plan *plan);

/* For a Machine that the instance reports its own requests to be failing for. */
void prediction_allow_for_failure(Reason reason, Plan *plan);
