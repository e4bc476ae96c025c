/* What each of the plugin's commands starts from: the clusters, and the instances that serve them. */
#pragma once

#include "handlers/diagnosis/outlook.h"
#include "server/cli/leases.h"
#include "server/cli/remarks.h"
#include "server/cli/sources.h"
#include "server/clusters.h"
#include "server/description.h"

#define PLUGIN_MANAGER "kubectl-" KEEPER_NAME /* the loop's own field manager would not be stamped */
#define LEAVES_IT_ALONE                                                                                                \
    "leaves this namespace alone: it has no shoot with workers, an instance of its own, or " LABEL_MODE "=off"
#define NAME_THE_TARGET "for one namespace, name their cluster with --target-kubeconfig or --target-context"

/* The mcm-keeper that serves a namespace, with the settings to decide by. */
typedef struct {
    Lease *lease; /* NULL when none was found, and the flags that we were given stand in */
    const WatchedLease *watched;
    Json description; /* absent for the first release, too */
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
    Leases *leases;

    /* As of the last scene_look. */
    GPtrArray *instances;
    Instance *absent;
    GHashTable *shoots; /* by namespace: a seed's instance as it serves that one */
    GStringChunk *texts;
    Remarks remarks;
} Scene;

bool scene_open(Scene *scene, const Options *options, GError **error);
void scene_clear(Scene *scene);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* Finds the instances. It fails only when the cluster does not answer. */
bool scene_look(Scene *scene, GError **error);

/* Adds the Leases that tell about a namespace to those that are waited for. */
void scene_expect(Scene *scene, const char *namespace);

/* Waits for those, and takes each instance's health from its latest renewal. The rest comes after this. */
void scene_wait(Scene *scene);

const Instance *scene_instance(Scene *scene, const char *namespace);
KeeperState instance_state(const Instance *instance);

/* NULL when MCM is assumed to be alive. */
const WatchedLease *scene_mcm(Scene *scene, const Instance *instance, const char *namespace);

typedef struct {
    KubeClient *client;    /* by which we reach the Nodes, or NULL */
    bool is_the_instances; /* the instance has a target, whether or not we reach it */
    bool is_assumed;       /* nobody has said where the Nodes are, so the client may be for the wrong cluster */
} Target;

Target scene_target(const Scene *scene, const Instance *instance);

static inline bool target_is_unseen(Target target) { return target.is_the_instances && !target.client; }

/* Remarks on whatever keeps mcm-keeper or MCM from working in a namespace. */
void scene_remark_on(Scene *scene, const char *namespace);

/* Fails if the command's namespace is known not to exist. */
bool scene_check_namespace(const Scene *scene, GError **error);
