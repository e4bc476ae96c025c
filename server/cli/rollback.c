/* `mcm-keeper rollback CLASS`: gives a class the content of an earlier revision. */
#include "handlers/reconcile/rollback.h"

#include "server/cli/past.h"
#include "server/commands.h"

#define MAX_ATTEMPTS 5

static void print_changes(const char *before, const char *after) {
    g_autoptr(GArray) changes = changes_between(json_trusted(before), json_trusted(after));
    g_auto(Table) table = {0};
    table_add(&table, KEYS("FIELD", "FROM", "TO"));
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        g_autofree char *from = past_show(change->before);
        g_autofree char *to = past_show(change->after);
        table_add(&table, KEYS(change->path, from, to));
    }
    table_print(&table);
    if (changes->len == MAX_CHANGES)
        puts("More fields may differ.");
}

/* After a conflict it goes on only if the content is still the one that the revision was chosen for. */
static bool write_content(const Past *past, const char *content, MachineClass **stored, GError **error) {
    KubeClient *control = past->scene.clusters->control;
    g_autoptr(MachineClass) class = object_ref(past->class);
    for (int attempt = 1;; attempt++) {
        g_autoptr(Write) write = rollback_write(class, json_trusted(content));
        g_autoptr(GError) failure = NULL;
        write->dry_run = past->scene.options->dry_run;
        if (kube_write(control, write, &(WriteOptions){.field_manager = PLUGIN_MANAGER, .result = stored}, &failure))
            return true;
        if (!kube_error_is_conflict(failure) || attempt == MAX_ATTEMPTS) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_clear_pointer(&class, object_unref);
        if (!kube_get(control, QUERY(KIND_MACHINE_CLASS, past->scene.namespace, past->name), &class, error))
            return false;
        if (!class || !g_str_equal(class->fingerprint.hex, past->class->fingerprint.hex))
            return fail(error, "MachineClass %s has just been %s; nothing was changed", past->name,
                        class ? "edited" : "deleted");
    }
}

static bool choose(const Past *past, guint *index, GError **error) {
    gint64 number = past->scene.options->revision;
    if (!past->class)
        return fail(error,
                    "MachineClass %s is gone; to make it again, give `history %s --revision N` to `kubectl apply -f -`",
                    past->name, past->name);
    bool asks_machines = !number && !*past->class->earlier_fingerprint;
    g_autoptr(GPtrArray) machines =
        asks_machines ? kube_list(past->scene.clusters->control, QUERY(KIND_MACHINE, past->scene.namespace), NULL)
                      : NULL;
    if (!number && !rollback_choose(past->class, past->revisions, machines, &number, error))
        return false;
    return past_find(past, number, index, error);
}

Outcome rollback_run(const Options *options, GError **error) {
    g_auto(Past) past = {0};
    guint index = 0;
    if (!past_read(&past, options, error) || !choose(&past, &index, error))
        return OUTCOME_FAILED;
    const Revision *revision = past_revision(&past, index);
    ShortText number = integer_format(revision->number);
    if (g_str_equal(revision->fingerprint.hex, past.class->fingerprint.hex)) {
        printf("MachineClass %s already has the content of revision %s.\n", past.name, number.text);
        return OUTCOME_DONE;
    }
    g_autoptr(MachineClass) stored = NULL;
    if (!write_content(&past, past.contents->pdata[index], &stored, error))
        return OUTCOME_FAILED;
    print_changes(past.class->content, stored ? stored->content : past.contents->pdata[index]);
    printf("MachineClass %s %s rolled back to revision %s.\n", past.name, options->dry_run ? "would be" : "is",
           number.text);
    fflush(stdout);
    Remarks *remarks = &past.scene.remarks;
    if (stored && !g_str_equal(stored->fingerprint.hex, revision->fingerprint.hex))
        remarks_add(remarks, REMARK_WARNING, NULL,
                    "that is not exactly the revision's content: a webhook or the CRD has changed it");
    remarks_add(
        remarks, REMARK_WARNING, NULL,
        "Gardener writes the class again when it next reconciles the shoot, so mend the Shoot or its extension too");
    remarks_print(remarks, NULL);
    return OUTCOME_DONE;
}
