/* The truth that the keeper cannot see: pools, VMs, and what their kubelets do. */
#pragma once

#include "tests/simulation/cluster.h"

#define PODS_PER_NODE 3 /* the first is a DaemonSet's */

#define REGIONS 8

/* Its class has its name. A class finds the VMs of its region, and no others. */
typedef struct {
    char name[16], credentials[32], user_data[32];
    int revision, region;
    gint64 drain_timeout;
    gint64 moved_at; /* when its class last got another region */
} Pool;

typedef enum { POD_LEAVES, POD_REFUSES, POD_COMES_BACK } PodHabit;

typedef struct {
    char machine[16], node[16], provider_id[48];
    Pool *pool;
    int region;
    bool is_running;
    PodHabit habit; /* of its first pod after the DaemonSet's */
    bool is_doomed; /* its Machine was deleted so that it goes, and not in a migration */
    gint64 joined_at, broken_at;
    gint64 budget_until; /* its pods cannot be evicted before */
    gint64 mcm_due_at;   /* when MCM looks at its Machine next; 0 for never */

    /* What invariants.c remembers. */
    gint64 handed_over_at; /* when the keeper last sent a write that sets MCM off on the deletion */
    gint64 rescued_at;     /* when it sent the write that let MCM begin its drain */
    gint64 extra_patience; /* for its deletion, once the faults have stopped */
    gint64 drain_from, unasked_since[PODS_PER_NODE];
    bool has_foreign_cordon, cordon_was_reviewed, was_disowned;

    /* What accounts.c remembers. */
    gint64 grace_from, lost_at, record_due_since;
    const Process *recorded_by;
    char finished_uid[24]; /* of the Machine that MCM took through all stages */
    bool origin_is_unknown, is_owed_record, was_recorded, has_logged_record, is_given_up, is_exposed;
    bool has_once_vanished, record_was_deleted;

    /* What reclaims.c remembers. */
    gint64 own_record_went_at;
    bool was_adopted, was_reclaimed;
    bool may_be_collected; /* somebody has asked for its deletion, or has made its record say so */
} Vm;

extern GPtrArray *pools, *vms;
extern const Writer GARDENER, OPERATOR;

void cloud_init(void);
Pool *cloud_add_pool(void);
void cloud_provide(const Pool *pool); /* what is missing of its Secrets and its class */
void cloud_provide_secret(const char *name);
cJSON *cloud_class_of(const Pool *pool);
int cloud_region_of(const cJSON *class);

/* A Machine as MCM leaves it once its Node has joined. `node` is a name to reuse, or NULL. */
Vm *cloud_add_vm(Pool *pool, const char *node);
void cloud_add_pods(Vm *vm);
void cloud_rejoin(Vm *vm); /* its kubelet registers the Node again */
void cloud_doom(Vm *vm);
void cloud_terminate(Vm *vm); /* its Node and pods go with it */

/* These give NULL for what does not exist. */
Vm *cloud_vm_of_machine(const char *name);
Vm *cloud_vm_of(const cJSON *node_or_pod);
const cJSON *cloud_machine_of(const Vm *vm); /* not a reclaim's */
const cJSON *cloud_node_of(const Vm *vm);
const cJSON *cloud_pod_of(const Vm *vm, int index);

const cJSON *cloud_first_pod_of(const Vm *vm, int index); /* not a successor */

bool cloud_is_drained(const Vm *vm);
long cloud_evict(const cJSON *pod, const Writer *writer); /* the HTTP code */
