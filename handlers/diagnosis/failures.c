#include "handlers/diagnosis/failures.h"

#include "handlers/diagnosis/finding.h"
#include "handlers/diagnosis/provider_error.h"
#include "handlers/objects/class_secrets.h"

#define RECENT_EDIT (6 * HOUR)        /* a deletion may come a whole rolling update after the edit that breaks it */
#define FIRST_ATTEMPT MINUTE          /* by then MCM has asked the provider for a new Machine's VM */
#define ERROR_REWRITTEN (30 * MINUTE) /* MCM dates an error that stays the same anew after this long */

/* The Machines that have one error and one Secret of credentials. */
typedef struct {
    char *secret;
    const char *first_class;
    bool spans_classes;
    gint64 began_at;
} Failure;

struct Failures {
    GHashTable *by_error;   /* of Failure */
    GHashTable *by_machine; /* the same, borrowed */
    GHashTable *newest_vm;  /* by class: the last Machine that got a VM */
};

static void failure_free(void *failure) {
    g_free(((Failure *)failure)->secret);
    g_free(failure);
}

/* As far as the Machine tells, and no later than it can have been. */
static gint64 began_at(const Machine *machine) {
    gint64 noted_at = machine->task_at ? machine->task_at : G_MAXINT64;
    if (!machine->meta.deleted_at)
        return MIN(noted_at, machine->meta.created_at + FIRST_ATTEMPT);
    return noted_at - machine->meta.deleted_at < ERROR_REWRITTEN ? noted_at : machine->meta.deleted_at;
}

/* NULL for none. `known` has those of the classes that were asked for before. */
static const char *credentials_of(const char *class_name, GPtrArray *classes, GHashTable *known) {
    EACH (const MachineClass, class, g_hash_table_contains(known, class_name) ? NULL : classes)
        if (g_str_equal(class->meta.name, class_name)) {
            g_auto(ClassSecrets) secrets = class_secrets_of(class->content, class->meta.namespace);
            g_hash_table_insert(known, (char *)class_name, g_strdup(secrets.credentials));
        }
    return g_hash_table_lookup(known, class_name);
}

static void add_failure(Failures *failures, const Machine *machine, const char *credentials) {
    g_autofree char *error = provider_error_text(machine);
    g_autofree char *general = finding_without_names(error, machine);
    g_autofree char *key = g_strjoin("\n", general, credentials, NULL);
    Failure *failure = g_hash_table_lookup(failures->by_error, key);
    if (!failure) {
        failure = NEW(Failure, g_strdup(credentials), machine_own_class(machine), .began_at = G_MAXINT64);
        g_hash_table_insert(failures->by_error, g_steal_pointer(&key), failure);
    }
    failure->spans_classes |= !g_str_equal(failure->first_class, machine_own_class(machine));
    failure->began_at = MIN(failure->began_at, began_at(machine));
    g_hash_table_insert(failures->by_machine, (char *)machine->meta.name, failure);
}

Failures *failures_new(GPtrArray *machines, GPtrArray *classes) {
    Failures *failures = NEW(Failures, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, failure_free),
                             g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(g_str_hash, g_str_equal));
    g_autoptr(GHashTable) credentials = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    EACH (const Machine, machine, machines) {
        const Machine *newest = g_hash_table_lookup(failures->newest_vm, machine->class_name);
        if (provider_error_stands(machine))
            add_failure(failures, machine, credentials_of(machine->class_name, classes, credentials));
        else if (*machine->provider_id && (!newest || machine->meta.created_at > newest->meta.created_at))
            g_hash_table_insert(failures->newest_vm, (char *)machine->class_name, (Machine *)machine);
    }
    return failures;
}

void failures_free(Failures *failures) {
    g_hash_table_unref(failures->by_error);
    g_hash_table_unref(failures->by_machine);
    g_hash_table_unref(failures->newest_vm);
    g_free(failures);
}

static const Failure *failure_of(const Failures *failures, const Machine *machine) {
    return failures ? g_hash_table_lookup(failures->by_machine, machine->meta.name) : NULL;
}

const char *failures_shared_secret(const Failures *failures, const Machine *machine) {
    const Failure *failure = failure_of(failures, machine);
    return failure && failure->spans_classes ? failure->secret : NULL;
}

bool failures_follow_edit(const Failures *failures, const Machine *machine, const MachineClass *class) {
    if (!class || class->stand_in || !class->edited_at)
        return false;
    const Failure *failure = failure_of(failures, machine);
    const Machine *newest = failures ? g_hash_table_lookup(failures->newest_vm, class->meta.name) : NULL;
    gint64 since = failure ? failure->began_at : began_at(machine);
    bool has_worked = newest && newest->meta.created_at > class->edited_at;
    return !has_worked && class->edited_at <= since && class->edited_at >= since - RECENT_EDIT;
}
