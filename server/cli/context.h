/* What each of the plugin's commands starts from: the clusters, and the instances that serve them. */
#pragma once

#include "handlers/diagnosis/prediction.h"
#include "handlers/seed/shoot_status.h"
#include "server/cli/lease_wait.h"
#include "server/cli/sources.h"
#include "server/cli/warnings.h"
#include "server/config/clusters.h"
#include "server/config/description.h"

#define PLUGIN_MANAGER "kubectl-" KEEPER_NAME /* the loop's own field manager would not be stamped */
#define LEAVES_IT_ALONE                                                                                                \
    "leaves this namespace alone: it has no shoot with workers, an instance of its own, or " LABEL_MODE "=off"
#define CANNOT_WATCH_POOLS                                                                                             \
    "cannot watch MachineSets and MachineDeployments, so it reports no pool; WatchFailed in its log says why"
#define NONE_OF_THEIR_NODES "has none of these Machines' Nodes"
#define NAME_THE_TARGET "name their cluster with --target-kubeconfig or --target-context"

/* The mcm-keeper that serves a namespace, with the settings to decide by. */
typedef struct {
    Lease *lease; /* NULL when none was found, and the flags that we were given stand in */
    McmLiveness *liveness;
    Json description;
    Mode mode;
    Health health;
    Options options;    /* borrows from the command's */
    GPtrArray *storage; /* for the lists in `options` that are the instance's */
    Policy policy;      /* `namespace` is the command's */
} Instance;

typedef struct {
    const Options *options;
    Clusters *clusters;
    const char *namespace; /* "" for all */
    Sources *sources;
    GTree *leases; /* see lease_wait.h */

    /* As of the last cli_context_find_instances. */
    GPtrArray *instances;
    Instance *absent;
    GHashTable *shoots; /* by namespace: a seed's instance as it serves that one */
    GStringChunk *texts;
    Warnings warnings;
} CliContext;

bool cli_context_open(CliContext *context, const Options *options, GError **error);
void cli_context_clear(CliContext *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliContext, cli_context_clear)

/* Finds the instances. It fails only when the cluster does not answer. */
bool cli_context_find_instances(CliContext *context, GError **error);

/* Adds the Leases that tell about a namespace to those that are waited for. */
void cli_context_expect(CliContext *context, const char *namespace, bool has_pools);

/* Waits for those, and takes each instance's health from its latest renewal. The rest comes after this. */
void cli_context_wait(CliContext *context);

const Instance *cli_context_instance(CliContext *context, const char *namespace);
KeeperState instance_state(const Instance *instance);

/* NULL when that half of MCM is assumed to be alive. */
McmLiveness *cli_context_mcm(CliContext *context, const Instance *instance, const char *namespace);
McmLiveness *cli_context_manager(CliContext *context, const Instance *instance, const char *namespace);

/* What a living leader says of its Events in a namespace. */
FindingsState instance_findings(const Instance *instance, const char *namespace);

typedef struct {
    KubeClient *client;    /* by which we reach the Nodes, or NULL */
    bool is_the_instances; /* the instance has a target, whether or not we reach it */
    bool is_assumed;       /* nobody has said where the Nodes are, so the client may be for the wrong cluster */
} Target;

Target cli_context_target(CliContext *context, const char *namespace);

static inline bool target_is_unseen(Target target) { return target.is_the_instances && !target.client; }

/* Warns of whatever keeps mcm-keeper or MCM from working in a namespace. One that does not need MCM needs no Nodes. */
void cli_context_warn_about(CliContext *context, const char *namespace, bool needs_mcm, bool has_pools);

/* Fails unless a living instance enforces in the command's namespace. `task` is such as "a reclaim". */
bool cli_context_check_enforces(CliContext *context, const char *task, GError **error);

/* "namespace NAME", or "any namespace". */
const char *cli_context_scope(const CliContext *context);

/* Prints `object` as JSON or YAML, and adds the warnings to it. */
void cli_context_print_data(const CliContext *context, cJSON *object);

/* Fails if the command's namespace is known not to exist. */
bool cli_context_check_namespace(const CliContext *context, GError **error);
