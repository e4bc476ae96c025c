#include "server/controllers/diagnosis/secret_changes.h"

#include "handlers/diagnosis/provider_error.h"
#include "handlers/machine/secret_change.h"
#include "handlers/objects/class_secrets.h"
#include "server/controllers/work.h"

/* After a restart the first read is the baseline, and MCM's own retry covers a change before it. */
typedef struct {
    GHashTable *versions; /* by the failing Machine's UID: its Secret's version when it was last looked at */
} SecretVersions;

static GHashTable *versions_new(void) { return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free); }
static void versions_init(void *data) { ((SecretVersions *)data)->versions = versions_new(); }
static void versions_clear(void *data) { g_hash_table_unref(((SecretVersions *)data)->versions); }
static bool versions_are_dispensable(G_GNUC_UNUSED void *data) { return true; }

static const ShootDataType SECRET_VERSIONS = {sizeof(SecretVersions), versions_init, versions_clear,
                                              versions_are_dispensable};

/* Returns the version to remember, or NULL. The caller frees it. */
static char *follow(Work *work, const Machine *machine, const char *seen, GError **error) {
    g_autoptr(MachineClass) class = shoot_recall(work->client, KIND_MACHINE_CLASS, machine->class_name);
    g_auto(ClassSecrets) secrets = class_secrets_of(class ? class->content : "", work->namespace);
    g_autoptr(Object) secret = NULL;
    if (!secrets.credentials || !shoot_get(work->client, QUERY(KIND_SECRET, work->namespace, secrets.credentials),
                                           read_recent(), &secret, error))
        return g_strdup(seen);
    const char *version = secret ? secret->resource_version : "";
    bool has_returned = seen && !*seen && machine->meta.deleted_at; /* the deletion's own steps wake MCM for that */
    g_auto(Plan) plan = {0};
    if (secret && seen && !has_returned && !g_str_equal(seen, version))
        secret_change_decide(machine, secrets.credentials, &plan);
    return g_strdup(!plan.write || work_apply(work, &machine->meta, &plan, error) ? version : seen);
}

bool secret_changes_reconcile(Work *work, const Examination *examination, GError **error) {
    SecretVersions *memory = shoot_data(work->shoot, &SECRET_VERSIONS);
    g_autoptr(GHashTable) before = memory->versions;
    g_autoptr(GError) failure = NULL;
    memory->versions = versions_new();
    EACH (const Machine, machine, examination->machines) {
        if (!provider_error_stands(machine) || machine_failed_to_start(machine))
            continue;
        const char *seen = g_hash_table_lookup(before, machine->meta.uid);
        char *version = failure ? g_strdup(seen) : follow(work, machine, seen, &failure);
        if (version)
            g_hash_table_insert(memory->versions, g_strdup(machine->meta.uid), version);
    }
    return pass_on(&failure, error);
}
