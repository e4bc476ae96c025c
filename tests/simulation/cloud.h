/* The truth that the keeper cannot see: pools, VMs, and what their kubelets do. */
#pragma once

#include "tests/simulation/cluster.h"

#define PODS_PER_NODE 3 /* the first is a DaemonSet's */

/* Its class has its name, which is also the zone. Only a class of that zone finds its VMs. */
typedef struct {
    char name[16], credentials[32], user_data[32];
    int revision;
    gint64 drain_timeout;
} Pool;

typedef struct {
    char machine[16], node[16], provider_id[48];
    Pool *pool;
    bool is_running;
    bool is_doomed; /* its Machine was deleted so that it goes, and not in a migration */
    gint64 joined_at, broken_at;
    gint64 budget_until; /* its pods cannot be evicted before */
    gint64 mcm_due_at;   /* when MCM looks at its Machine next; 0 for never */

    /* What invariants.c remembers. */
    gint64 handed_over_at; /* when the keeper last sent a write that sets MCM off on the deletion */
    gint64 repointed_at, drain_from;
    bool has_foreign_cordon, cordon_was_reviewed, has_logged_record;
} Vm;

extern GPtrArray *pools, *vms;
extern const Writer GARDENER, OPERATOR;

void cloud_init(void);
Pool *cloud_add_pool(void);
void cloud_provide(const Pool *pool); /* what is missing of its Secrets and its class */
void cloud_provide_secret(const char *name);
cJSON *cloud_class_of(const Pool *pool);

/* A Machine as MCM leaves it once its Node has joined. `node` is a name to reuse, or NULL. */
Vm *cloud_add_vm(Pool *pool, const char *node);
void cloud_add_pods(Vm *vm);
void cloud_doom(Vm *vm);
void cloud_terminate(Vm *vm); /* its Node and pods go with it */

/* These give NULL for what does not exist. */
Vm *cloud_vm_of_machine(const char *name);
Vm *cloud_vm_of(const cJSON *node_or_pod);
const cJSON *cloud_node_of(const Vm *vm);
const cJSON *cloud_pod_of(const Vm *vm, int index);

bool cloud_is_drained(const Vm *vm);
bool cloud_evict(const cJSON *pod, const Writer *writer); /* false when a budget refuses */
