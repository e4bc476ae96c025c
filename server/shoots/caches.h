/* What the process knows without asking the control cluster. Informers fill it; the webhook and the loop read it. */
#pragma once

#include "handlers/admission/admission.h"
#include "handlers/objects/history.h"
#include "handlers/objects/node.h"
#include "handlers/objects/record.h"
#include "handlers/objects/snapshot.h"
#include "server/kube/store.h"

#define BY_CLASS INDEX_BY(Machine, class_name)
#define BY_NODE INDEX_BY(Machine, node_name)
#define BY_FINGERPRINT INDEX_BY(Machine, class_fingerprint)
#define BY_VM INDEX_BY(Machine, provider_id)
#define CLASSES_BY_FINGERPRINT INDEX_BY(MachineClass, fingerprint_text)
#define SNAPSHOTS_BY_CLASS INDEX_BY(Snapshot, index_key)
#define HISTORIES_BY_NAMESPACE INDEX_BY(History, class_namespace)
#define HISTORIES_BY_KEY INDEX_BY(History, class_key)
#define RECORDS_BY_NAMESPACE INDEX_BY(Record, machine_namespace)
#define RECORDS_BY_VM INDEX_BY(Record, provider_id)
#define RECORD_INDEXES RECORDS_BY_NAMESPACE, RECORDS_BY_VM
#define NODE_INDEXES INDEX_BY(Node, vm), INDEX_BY(Node, machine_name)

/* A store is NULL when nobody fills it. The struct owns none of them. */
typedef struct {
    Store *machines, *classes, *snapshots, *histories;
    Store *sets, *deployments; /* MCM's. All but the diagnosis of pools goes on without them */
    Store *records;
    Store *old_records;     /* those in the state namespace, if that is not the record namespace */
    char *_Atomic own_user; /* NULL until it is known */
} Caches;

/* Nothing is decided before both lists are whole: a class that is not listed yet is not missing. */
bool caches_are_ready(const Caches *caches);
bool caches_know_history(const Caches *caches); /* and those of snapshots and histories */

bool caches_know_pools(const Caches *caches);
GPtrArray *caches_list_groups(const Caches *caches, const char *namespace); /* references; none unless both are known */

/* Whether a Machine has the fingerprint of this state of a class. */
bool caches_have_machine_with(const Caches *caches, const MachineClass *class);
bool caches_have_machine_of(const Caches *caches, const MachineClass *class); /* that, or names the class */

GPtrArray *caches_list_records(const Caches *caches); /* from both caches; references */

/* A Machine that is not deleting and has that providerID: a reference, or NULL. */
Machine *caches_find_vm_user(const Caches *caches, const char *namespace, const char *provider_id);

/* The Node whose providerID, or else whose machine-name label, is this Machine's. A reference, or NULL. */
Node *caches_find_node(Store *nodes, const char *provider_id, const char *machine);

/* False when Machines are not our business, so that every review is allowed unchanged. */
bool caches_fill_admission_context(Caches *caches, const Policy *policy, AdmissionContext *context);
