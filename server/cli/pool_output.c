#include "server/cli/pool_output.h"

#include "handlers/objects/changes.h"
#include "server/cli/class_history.h"

#include <stdio.h>

static bool is_set(const Pool *pool) { return pool->group->meta.kind == KIND_MACHINE_SET; }

const char *pool_output_state(const Pool *pool) {
    return pool->finding.plan.reason ? "stuck" : pool_is_settled(pool) ? "ok" : "progressing";
}

char *pool_output_name(const Pool *pool) {
    return g_strconcat(is_set(pool) ? "machineset/" : "machinedeployment/", pool->group->meta.name, NULL);
}

static MachineClass *find_class(const StatusReport *report, const Pool *pool, const char *name) {
    return name ? store_get(report->classes, pool->group->meta.namespace, name) : NULL;
}

char *pool_output_zone(const StatusReport *report, const Pool *pool) {
    g_autoptr(MachineClass) class = find_class(report, pool, pool->group->class_name);
    return json_excerpt(json_at(json_trusted(class ? class->content : ""), "nodeTemplate", "zone"));
}

cJSON *pool_output_json(const StatusReport *report, const Pool *pool) {
    g_autofree char *zone = pool_output_zone(report, pool);
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", pool->group->meta.namespace);
    output_set_text(object, "name", pool->group->meta.name);
    output_set_text(object, "kind", resource_of(pool->group->meta.kind)->kind);
    output_set_text(object, "state", pool_output_state(pool));
    output_set_text(object, "zone", zone);
    output_set_text(object, "class", pool->group->class_name);
    output_set_text(object, "oldClass", pool_old_class(pool));
    json_set(object, json_new_integer(pool->desired), "desired");
    json_set(object, json_new_integer(pool->ready), "ready");
    json_set(object, json_new_integer(pool->up_to_date), "upToDate");
    json_set(object, json_new_integer(pool->deleting), "deleting");
    machine_output_set_finding(object, &pool->finding);
    return object;
}

static void print_facts(const CliContext *context, const StatusReport *report, const Pool *pool) {
    const Finding *finding = &pool->finding;
    g_autofree char *name = pool_output_name(pool), *zone = pool_output_zone(report, pool);
    g_auto(Table) table = {0};
    table_add(&table, KEYS("Name:", name));
    table_add(&table, KEYS("Namespace:", pool->group->meta.namespace));
    table_add(&table, KEYS("Zone:", zone));
    table_add(&table, KEYS("Class:", pool->group->class_name));
    table_add_line(&table, "Machines:", "%s desired, %s ready, %s up to date, %s deleting",
                   integer_format(pool->desired).text, integer_format(pool->ready).text,
                   integer_format(pool->up_to_date).text, integer_format(pool->deleting).text);
    table_add_line(&table, "State:", "%s%s%s", pool_output_state(pool), finding->since ? " for " : "",
                   finding->since ? output_age(finding->since).text : "");
    if (finding->plan.reason) {
        table_add(&table, KEYS("Reason:", reason_name(finding->plan.reason)));
        table_add_line(&table, "Why:", "%s.", finding->plan.message);
        table_add(&table, KEYS("Next:", finding->plan.next ? finding->plan.next : ""));
        machine_output_add_advice(&table, finding);
    } else if (pool_is_settled(pool)) {
        table_add_line(&table, "Why:", "%s: it is at strength and up to date.",
                       context->warnings.has_warning ? "No fault of its own is known" : "All is well");
    } else {
        table_add(&table, KEYS("Why:", "It is on its way, and nothing is overdue."));
    }
    table_print(&table);
}

/* As a table, or into `json`. */
static void show_class_changes(const StatusReport *report, const Pool *pool, cJSON *json) {
    g_autoptr(MachineClass) old = find_class(report, pool, pool_old_class(pool));
    g_autoptr(MachineClass) new = find_class(report, pool, pool->group->class_name);
    if (!old || !new || !pool->finding.plan.reason)
        return;
    g_autoptr(GArray) changes = changes_between(json_trusted(old->content), json_trusted(new->content));
    if (json) {
        json_set(json, class_history_changes_json(changes), "classChanges");
        return;
    }
    puts(changes->len ? "\nHow the new class differs from the old one:" : "\nThe two classes have the same content.");
    if (changes->len)
        class_history_print_changes(changes, old->meta.name, new->meta.name);
}

/* A set that has an owner stands for its owner's pool. */
static bool is_named(const Pool *pool, const Options *options) {
    EACH (const MachineGroup, set, options->pool_is_set ? pool->sets : NULL)
        if (g_str_equal(set->meta.name, options->pool))
            return true;
    return !options->pool_is_set && !is_set(pool) && g_str_equal(pool->group->meta.name, options->pool);
}

bool pool_output_explain(const CliContext *context, const StatusReport *report, GError **error) {
    const Options *options = context->options;
    const char *kind = options->pool_is_set ? "MachineSet" : "MachineDeployment";
    const Pool *found = NULL;
    EACH (const Pool, pool, report->pools) {
        if (!is_named(pool, options))
            continue;
        if (found)
            return fail(error, "several namespaces have a %s \"%s\"; choose one with -n", kind, options->pool);
        found = pool;
    }
    if (!found)
        return fail(error, "%s \"%s\" not found in %s", kind, options->pool, cli_context_scope(context));
    if (!output_is_data(options)) {
        print_facts(context, report, found);
        show_class_changes(report, found, NULL);
        return true;
    }
    g_autoptr(cJSON) json = pool_output_json(report, found);
    show_class_changes(report, found, json);
    cli_context_print_data(context, json);
    return true;
}
