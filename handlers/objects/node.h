#pragma once

#include "handlers/objects/object.h"

typedef enum {
    CORDON_NONE,
    CORDON_MCM,
    CORDON_FOREIGN, /* an operator's or the autoscaler's */
    CORDON_UNOWNED, /* neither managedFields nor our note names an owner, so it stays */
} Cordon;

typedef enum { PRESERVED_NEVER, PRESERVED_STOPPED, PRESERVED_OTHER } PreservedCondition;

typedef struct {
    Object meta;
    const char *vm; /* node_vm_of() its providerID */
    const char *machine_name, *preserve;
    const char *preserved_taints; /* all taints as a JSON array, if MCM's preservation taint is one */
    gint64 broken_since;          /* not Ready, or with a read-only file system */
    gint64 preserved_at;          /* when the condition Preserved last changed */
    gint64 scale_down_since;      /* when the autoscaler tainted it */
    gint64 updated_at;            /* when an in-place update last moved on */
    gint64 selected_at;           /* for an in-place update, whose drain is not over */
    Cordon cordon;
    PreservedCondition preserved;
    bool has_preserve;        /* even an empty one */
    bool when_failed_returns; /* once the value "now" has gone */
    bool is_being_replaced;   /* its Machine is in the old MachineSet of a rolling update */
    bool is_made_by_mcm, is_ready;
    bool is_given_up; /* it is a pool's, and MCM has noted that it finds no Machine for it */
    bool is_full;     /* see annotations_are_full() */
    bool in_place_update, critical_components_taint, scale_down_disabled_by_mcm, volumes_attached;
} Node;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, object_unref)

ObjectParser node_parse;

/* A providerID's last segment in lower case: MCM and the cloud controller differ in the rest, and in case.
 * The caller frees it. */
char *node_vm_of(const char *provider_id);
bool node_is_same_vm(const char *a, const char *b); /* compares two providerIDs in that form */

Cordon node_cordon(const Metadata *metadata, Json spec, const Policy *policy);
bool node_in_place_update(const Metadata *metadata);
bool node_entry_owns_cordon(Json managed_fields_entry);

/* The field manager of the cordon, somebody else before MCM. Absent when managedFields has forgotten it. */
Json node_cordon_manager(const Metadata *metadata, const Policy *policy);
