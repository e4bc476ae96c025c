/* What is wrong with one Machine, Node or pool, since when, and what to run. A zeroed Finding is "nothing". */
#pragma once

#include "handlers/diagnosis/failures.h"
#include "handlers/objects/lease.h"
#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/plan.h"

typedef struct {
    bool in_target; /* else it is for the control cluster */
    char *command;
} Advice;

#define MAX_ADVICE 5
#define LEAVE_MCM_STOPPED                                                                                              \
    "Leave it stopped if Gardener has stopped it: for a hibernation, a migration, or an outage that cuts the "         \
    "kubelets off."

typedef struct {
    Plan plan;       /* its reason, message and next; never a step */
    char *cause;     /* what it shares with others, if the message has more that is its own than names; or NULL */
    gint64 since;    /* 0 when unknown */
    gint64 deadline; /* when MCM deletes pods regardless; 0 for none that is known */
    Advice advice[MAX_ADVICE];
    size_t advice_count;
} Finding;

void finding_clear(Finding *finding);
void finding_free(void *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

void finding_copy(Finding *finding, const Finding *from);
void finding_copy_advice(Finding *finding, const Finding *from); /* as much as fits */

/* The text with placeholders for times and for what only this Machine has. The caller frees it. */
char *finding_without_names(const char *text, const Machine *machine);

/* What is known of a Machine. All is borrowed, and NULL is "none, or not known". */
typedef struct {
    gint64 now;
    const Policy *policy;
    const Machine *machine;
    const MachineClass *class;
    const Node *node;
    McmState mcm;
    const char *missing_secret;
    gint64 revision;    /* the last in the history of a lost class, if nothing else knows its content */
    GPtrArray *pods;    /* of Pod: those on its Node */
    GPtrArray *budgets; /* of DisruptionBudget */
    bool sees_nodes;    /* so a Node that is not there is missing */
    bool namespace_is_terminating;
    const Failures *failures;
    const Finding *reported; /* by the leader, for a command that cannot see the Nodes */
} Symptoms;

/* A kubectl command. Its names are quoted for a shell, and all but the verb is optional. */
typedef struct {
    bool in_target;
    const char *verb, *kind, *name, *namespace, *rest;
} Kubectl;
void finding_advise(Finding *finding, Kubectl command);

/* Commands that several findings give. */
void finding_advise_on_machine(Finding *finding, const Machine *machine, const char *verb, const char *rest);
void finding_advise_on_class(Finding *finding, const Machine *machine, const char *verb, const char *rest);
void finding_advise_on_node(Finding *finding, const char *node, const char *verb, const char *rest);
void finding_advise_wake(Finding *finding, const Machine *machine);
void finding_advise_logs(Finding *finding, const char *namespace);
void finding_advise_unblock(Finding *finding, const Object *object); /* removes its first finalizer */
