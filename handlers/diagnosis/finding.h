/* What is wrong with one Machine or Node, since when, and what to run. A zeroed Finding is "nothing". */
#pragma once

#include "handlers/objects/lease.h"
#include "handlers/objects/machine_class.h"
#include "handlers/objects/node.h"
#include "handlers/plan.h"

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
} Symptoms;

typedef struct {
    bool in_target; /* else it is for the control cluster */
    char *command;
} Advice;

#define MAX_ADVICE 4

typedef struct {
    Plan plan;    /* its reason, message and next; never a step */
    gint64 since; /* 0 when unknown */
    Advice advice[MAX_ADVICE];
    size_t advice_count;
} Finding;

void finding_clear(Finding *finding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finding, finding_clear)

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
void finding_advise_logs(Finding *finding, const Machine *machine);
void finding_advise_unblock(Finding *finding, const Object *object); /* removes its first finalizer */
