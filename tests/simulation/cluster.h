/* The model of both API servers' storage: versions, generations, finalizers, admission and who owns a cordon.
 *
 * It has no pool or budget. A stored object never changes, and but for a Lease it is never freed. */
#pragma once

#include "tests/simulation/clock.h"
#include "tests/simulation/document.h"

#define NAMESPACE "shoot"

typedef enum {
    MACHINES,
    CLASSES,
    CONFIG_MAPS,
    NODES,
    PODS,
    SECRETS,
    EVENTS,
    NAMESPACES,
    SETS,
    DEPLOYMENTS,
    BUDGETS,
    CLUSTERS,
    MANAGED_RESOURCES,
    APP_DEPLOYMENTS,
    LEASES
} Collection;
#define COLLECTION_COUNT (LEASES + 1)
extern const char *const PLURALS[];

/* One namespace with its Namespace and Cluster, and the objects of its target. */
typedef struct {
    char name[16];
    GTree *stored[COLLECTION_COUNT];
    GTree *pods_by_node;      /* by "node/name" */
    struct ModelShoot *shoot; /* on a seed */
} Space;

/* The functions below work in `here`. That is the first, NAMESPACE, but in a block with IN_SPACE, which must not wait.
 */
extern GPtrArray *spaces;
extern Space *here;

static inline void cluster_return_to(Space **space) { here = *space; }
#define IN_SPACE(space)                                                                                                \
    G_GNUC_UNUSED __attribute__((cleanup(cluster_return_to))) Space *space_before = here;                              \
    here = (space)

Space *cluster_add_space(const char *name);
Space *cluster_find_space(const char *name); /* or NULL */
GPtrArray *cluster_list_pods(const char *node);
bool cluster_is_in_target(Collection collection);

typedef struct {
    const char *user, *manager;
    bool is_keeper, is_dry_run;
    const Process *process; /* the keeper's */
    gint64 sent_at;         /* the keeper's request may have been under way for long */
    GString *warnings;      /* optional */
} Writer;

typedef struct {
    Collection collection;
    const cJSON *old, *now; /* NULL for a creation, and when it is gone */
    const Writer *writer;
    bool was_reviewed;
    gint64 version, time;
    const Space *space;
} Change;

void cluster_init(void);
const cJSON *cluster_get(Collection collection, const char *name);
GPtrArray *cluster_list(Collection collection);
gint64 cluster_version(Collection collection); /* of its server */

/* These take their document, and return what the server would answer with. `object` is created or replaces its
 * namesake, of whose status or all the rest it changes nothing. */
const cJSON *cluster_write(Collection collection, cJSON *object, bool is_status, const Writer *writer);
/* The rest does nothing to an object that does not exist. */
void cluster_patch(Collection collection, const char *name, cJSON *patch, const Writer *writer);
void cluster_delete(Collection collection, const char *name, const Writer *writer);
void cluster_strip_finalizers(Collection collection, const char *name, const Writer *writer);
void cluster_purge(Collection collection, const char *name, const Writer *writer); /* both of those */

/* Of Change, for watches. The clock's channel of this name is notified of each. */
extern GArray *changes[COLLECTION_COUNT];

/* Of the control cluster's etcd. */
typedef struct Backup Backup;
Backup *cluster_back_up(void);
void cluster_roll_back(const Backup *backup);
