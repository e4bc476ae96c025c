#include "server/cli/status_filter.h"

static char *key_of(const Object *object, const char *name) { return g_strconcat(object->namespace, "/", name, NULL); }

static bool add_sets(GHashTable *sets, CliContext *context, Kind kind, bool *exists, GError **error) {
    const char *pool = context->options->selected_pool;
    Store *store = sources_get(context->sources, context->clusters->control, QUERY(kind, context->namespace), error);
    EACH_OF (const MachineGroup, group, store_all(store)) {
        if (!g_str_equal(*group->deployment ? group->deployment : group->meta.name, pool))
            continue;
        *exists = true;
        if (kind == KIND_MACHINE_SET)
            g_hash_table_add(sets, key_of(&group->meta, group->meta.name));
    }
    return store != NULL;
}

/* The pool's MachineSets, by namespace and name; or NULL. */
static GHashTable *find_sets(CliContext *context, GError **error) {
    g_autoptr(GHashTable) sets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool exists = false;
    if (!add_sets(sets, context, KIND_MACHINE_SET, &exists, error) ||
        !add_sets(sets, context, KIND_MACHINE_DEPLOYMENT, &exists, error))
        return NULL;
    if (!exists)
        g_set_error(error, INPUT_ERROR, 0, "pool \"%s\" not found in %s", context->options->selected_pool,
                    cli_context_scope(context));
    return exists ? g_steal_pointer(&sets) : NULL;
}

static bool has_reason(const Options *options, Reason reason) {
    return !options->selected_reason || g_str_equal(reason_name(reason), options->selected_reason);
}

static bool selects_pool(const Options *options, const Pool *pool) {
    bool has_it = has_reason(options, pool->finding.plan.reason);
    EACH (const Examined, member, pool->members)
        has_it |= has_reason(options, examined_reason(member));
    return has_it && (!options->selected_pool || g_str_equal(pool->group->meta.name, options->selected_pool));
}

bool status_filter_apply(StatusReport *report, CliContext *context, GError **error) {
    const Options *options = context->options;
    if (!options->selected_pool && !options->selected_reason)
        return true;
    g_autoptr(GHashTable) sets = options->selected_pool ? find_sets(context, error) : NULL;
    if (options->selected_pool && !sets)
        return false;
    for (guint i = report->machines->len; i-- > 0;) {
        const MachineStatus *one = report->machines->pdata[i];
        g_autofree char *set = key_of(&one->machine->meta, one->machine->set);
        if (has_reason(options, one->finding.plan.reason) && (!sets || g_hash_table_contains(sets, set)))
            continue;
        g_ptr_array_add(report->unselected, g_ptr_array_steal_index(report->machines, i));
        g_ptr_array_add(report->unselected_examined, g_ptr_array_steal_index(report->examined, i));
    }
    for (guint i = report->pools->len; i-- > 0;)
        if (!selects_pool(options, report->pools->pdata[i]))
            g_ptr_array_remove_index(report->pools, i);
    if (sets || !has_reason(options, REASON_NODE_LEFT_BEHIND))
        g_ptr_array_set_size(report->nodes, 0);
    if (sets || !has_reason(options, REASON_RELEASED))
        g_ptr_array_set_size(report->released, 0);
    g_ptr_array_set_size(report->releasing, 0);
    return true;
}
