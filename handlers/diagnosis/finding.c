#include "handlers/diagnosis/finding.h"

#define MAX_COMMAND 1000

void finding_clear(Finding *finding) {
    plan_clear(&finding->plan);
    for (size_t i = 0; i < finding->advice_count; i++)
        g_free(finding->advice[i].command);
    *finding = (Finding){0};
}

static void append_name(GString *line, const char *before, const char *name) {
    g_autofree char *quoted = text_is_object_name(name) ? g_strdup(name) : g_shell_quote(name);
    g_string_append_printf(line, " %s%s", before, quoted);
}

void finding_advise(Finding *finding, Kubectl command) {
    g_autoptr(GString) line = g_string_new("kubectl ");
    g_string_append(line, command.verb);
    if (command.name)
        append_name(line, command.kind, command.name);
    if (command.namespace && *command.namespace)
        append_name(line, "-n ", command.namespace);
    if (command.rest)
        g_string_append_printf(line, " %s", command.rest);
    g_assert(finding->advice_count < MAX_ADVICE);
    finding->advice[finding->advice_count++] = (Advice){command.in_target, text_printable(line->str, MAX_COMMAND)};
}

void finding_advise_on_machine(Finding *finding, const Machine *machine, const char *verb, const char *rest) {
    finding_advise(finding, (Kubectl){false, verb, "machine/", machine->meta.name, machine->meta.namespace, rest});
}

void finding_advise_on_class(Finding *finding, const Machine *machine, const char *verb, const char *rest) {
    finding_advise(finding,
                   (Kubectl){false, verb, "machineclass/", machine->class_name, machine->meta.namespace, rest});
}

void finding_advise_on_node(Finding *finding, const char *node, const char *verb, const char *rest) {
    finding_advise(finding, (Kubectl){true, verb, "node/", node, NULL, rest});
}

void finding_advise_wake(Finding *finding, const Machine *machine) {
    finding_advise_on_machine(finding, machine, "annotate", ANNOTATION_OPERATION "=" OPERATION_RECONCILE);
}

void finding_advise_logs(Finding *finding, const Machine *machine) {
    finding_advise(finding, (Kubectl){false, "logs", "deployment/", MCM_DEPLOYMENT, machine->meta.namespace,
                                      "--all-containers --tail=200"});
}

void finding_advise_unblock(Finding *finding, const Object *object) {
    JsonCursor first = json_cursor(json_trusted(object->finalizers));
    if (!json_next(&first))
        return;
    g_autofree char *patch = g_strdup_printf("[{\"op\":\"test\",\"path\":\"/metadata/finalizers/0\",\"value\":%.*s},"
                                             "{\"op\":\"remove\",\"path\":\"/metadata/finalizers/0\"}]",
                                             (int)first.value.length, first.value.start);
    g_autofree char *quoted = g_shell_quote(patch);
    g_autofree char *rest = g_strconcat("--type=json -p ", quoted, NULL);
    bool is_node = object->kind == KIND_NODE;
    finding_advise(finding,
                   (Kubectl){is_node, "patch", is_node ? "node/" : "machine/", object->name, object->namespace, rest});
}
