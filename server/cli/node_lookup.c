#include "server/cli/node_lookup.h"

#include "server/cli/journal_report.h"
#include "server/cli/record_report.h"

#include <string.h>

/* Node names repeat across shoots, and are reused within one. */
typedef struct {
    const char *node;
    FoundMachine *found;
    gint64 time;
    bool is_in_several_namespaces;
    GString *living; /* the Machines that name it now */
} Lookup;

void found_machine_clear(FoundMachine *found) {
    g_free(found->namespace);
    g_free(found->name);
    g_free(found->stored_in);
}

static void lookup_clear(Lookup *lookup) { g_string_free(lookup->living, TRUE); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_clear)

static void note(Lookup *lookup, const char *namespace, const char *machine, const char *stored_in, gint64 time) {
    FoundMachine *found = lookup->found;
    lookup->is_in_several_namespaces |= found->namespace && !g_str_equal(found->namespace, namespace);
    if (time < lookup->time)
        return;
    found_machine_clear(found);
    *found = (FoundMachine){g_strdup(namespace), g_strdup(machine), g_strdup(stored_in)};
    lookup->time = time;
}

static void note_living(void *data, void *view) {
    Lookup *lookup = data;
    g_autoptr(Machine) machine = view;
    if (!g_str_equal(machine->node_name, lookup->node) && !g_str_equal(machine->disowned_node, lookup->node))
        return;
    g_string_append_printf(lookup->living, "%s%s", lookup->living->len ? ", " : "", machine->meta.name);
    note(lookup, machine->meta.namespace, machine->meta.name, NULL, 0);
}

static bool note_gone(Lookup *lookup, CliContext *context, GError **error) {
    if (!cli_context_find_instances(context, error))
        return false;
    g_autoptr(Store) records = cli_records_read(context);
    EACH_OF (const Record, record, store_all(records))
        if (g_str_equal(record->node, lookup->node) &&
            (!*context->namespace || g_str_equal(record->machine_namespace, context->namespace)))
            note(lookup, record->machine_namespace, record->machine, record->meta.namespace, record->time);
    g_autoptr(GPtrArray) entries = journal_report_read(context, lookup->found->name ? NULL : error);
    EACH (const ReportEntry, one, entries) {
        g_autofree char *name =
            report_entry_has(one, "node", lookup->node) ? journal_entry_text(one->entry, "name") : NULL;
        if (name)
            note(lookup, one->namespace, name, one->stored_in, one->entry->time);
    }
    return entries || lookup->found->name;
}

static bool check(const Lookup *lookup, const CliContext *context, GError **error) {
    const FoundMachine *found = lookup->found;
    if (lookup->is_in_several_namespaces)
        return fail(error, "several namespaces have a Node \"%s\"; choose one with -n", lookup->node);
    if (strchr(lookup->living->str, ','))
        return fail(error, "several Machines name Node \"%s\"; explain each of %s", lookup->node, lookup->living->str);
    return (found->name && text_is_object_name(found->name) && text_is_object_name(found->namespace)) ||
           (cli_context_check_namespace(context, error) &&
            fail(error, "no Machine in %s has Node \"%s\", and the journal knows of none that had it",
                 cli_context_scope(context), lookup->node));
}

bool node_lookup_machine(CliContext *context, const char *node, FoundMachine *found, GError **error) {
    g_auto(Lookup) lookup = {node, found, .living = g_string_new(NULL)};
    return kube_list_each(context->clusters->control, QUERY(KIND_MACHINE, context->namespace), note_living, &lookup,
                          NULL, error) &&
           (found->name || note_gone(&lookup, context, error)) && check(&lookup, context, error);
}
