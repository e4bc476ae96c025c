/* `mcm-keeper rollback CLASS`: gives a class the content of an earlier revision. */
#include "handlers/class/rollback.h"

#include "server/cli/class_history.h"
#include "server/cli/commands.h"

#define MAX_ATTEMPTS 5

static void print_changes(const char *before, const char *after) {
    g_autoptr(GArray) changes = changes_between(json_trusted(before), json_trusted(after));
    class_history_print_changes(changes, "FROM", "TO");
}

/* After a conflict it goes on only if the content is still the one that the revision was chosen for. */
static bool write_content(const ClassHistory *history, const char *content, MachineClass **stored, GError **error) {
    KubeClient *control = history->context.clusters->control;
    g_autoptr(MachineClass) class = object_ref(history->class);
    for (int attempt = 1;; attempt++) {
        g_autoptr(Write) write = rollback_write(class, json_trusted(content));
        g_autoptr(GError) failure = NULL;
        write->dry_run = history->context.options->dry_run;
        if (kube_write(control, write, &(WriteOptions){.field_manager = PLUGIN_MANAGER, .result = stored}, &failure))
            return true;
        if (!kube_error_is_conflict(failure) || attempt == MAX_ATTEMPTS)
            return pass_on(&failure, error);
        g_clear_pointer(&class, object_unref);
        if (!kube_get(control, QUERY(KIND_MACHINE_CLASS, history->context.namespace, history->name), &class, error))
            return false;
        if (!class || !g_str_equal(class->fingerprint.hex, history->class->fingerprint.hex))
            return fail(error, "MachineClass %s has just been %s; nothing was changed", history->name,
                        class ? "edited" : "deleted");
    }
}

static bool choose(const ClassHistory *history, guint *index, GError **error) {
    gint64 number = history->context.options->revision;
    if (!history->class)
        return fail(error,
                    "MachineClass %s is gone; to make it again, give `history %s --revision N` to `kubectl apply -f -`",
                    history->name, history->name);
    bool asks_machines = !number && !*history->class->earlier_fingerprint;
    g_autoptr(GPtrArray) machines = asks_machines ? kube_list(history->context.clusters->control,
                                                              QUERY(KIND_MACHINE, history->context.namespace), NULL)
                                                  : NULL;
    if (!number && !rollback_choose(history->class, history->revisions, machines, &number, error))
        return false;
    return class_history_find(history, number, index, error);
}

Outcome rollback_run(const Options *options, GError **error) {
    g_auto(ClassHistory) history = {0};
    guint index = 0;
    if (!class_history_read(&history, options, error) || !choose(&history, &index, error))
        return OUTCOME_FAILED;
    const Revision *revision = class_history_revision(&history, index);
    ShortText number = integer_format(revision->number);
    if (g_str_equal(revision->fingerprint.hex, history.class->fingerprint.hex)) {
        printf("MachineClass %s already has the content of revision %s.\n", history.name, number.text);
        return OUTCOME_DONE;
    }
    g_autoptr(MachineClass) stored = NULL;
    if (!write_content(&history, history.contents->pdata[index], &stored, error))
        return OUTCOME_FAILED;
    print_changes(history.class->content, stored ? stored->content : history.contents->pdata[index]);
    printf("MachineClass %s %s rolled back to revision %s.\n", history.name, options->dry_run ? "would be" : "is",
           number.text);
    fflush(stdout);
    Warnings *warnings = &history.context.warnings;
    if (stored && !g_str_equal(stored->fingerprint.hex, revision->fingerprint.hex))
        warnings_add(warnings, LEVEL_UNSEEN, NULL,
                     "that is not exactly the revision's content: a webhook or the CRD has changed it");
    warnings_add(warnings, LEVEL_UNSEEN, NULL,
                 "on Gardener, mend the Shoot or its extension too, since the next reconcile writes the class again");
    warnings_print(warnings, NULL);
    return OUTCOME_DONE;
}
