#include "handlers/diagnosis/finding.h"

#include <string.h>

#define MAX_COMMAND 1000
#define SHORTEST_NAME 5 /* a shorter one may be a part of any word */

void finding_clear(Finding *finding) {
    plan_clear(&finding->plan);
    g_free(finding->cause);
    for (size_t i = 0; i < finding->advice_count; i++)
        g_free(finding->advice[i].command);
    *finding = (Finding){0};
}

void finding_free(void *finding) {
    finding_clear(finding);
    g_free(finding);
}

void finding_copy(Finding *finding, const Finding *from) {
    *finding = (Finding){.plan = {from->plan.reason, g_strdup(from->plan.message), .next = g_strdup(from->plan.next)},
                         .cause = g_strdup(from->cause),
                         .since = from->since,
                         .deadline = from->deadline};
    finding_copy_advice(finding, from);
}

void finding_copy_advice(Finding *finding, const Finding *from) {
    for (size_t i = 0; i < from->advice_count && finding->advice_count < MAX_ADVICE; i++)
        finding->advice[finding->advice_count++] =
            (Advice){from->advice[i].in_target, g_strdup(from->advice[i].command)};
}

static void *compile_time(G_GNUC_UNUSED void *unused) {
    return g_regex_new("\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z", G_REGEX_RAW, 0, NULL);
}

char *finding_without_names(const char *text, const Machine *machine) {
    static GOnce once = G_ONCE_INIT;
    g_autofree char *timeless =
        g_regex_replace_literal(g_once(&once, compile_time, NULL), text, -1, 0, "<time>", 0, NULL);
    GString *general = g_string_new(timeless);
    for (const char *const *pair =
             KEYS(machine->provider_id, "<vm>", machine->node_name, "<name>", machine->meta.name, "<name>");
         *pair; pair += 2)
        if (strlen(pair[0]) >= SHORTEST_NAME)
            g_string_replace(general, pair[0], pair[1], 0);
    return g_string_free(general, false);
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
    finding_advise_on_machine(finding, machine, KEEPER_NAME " wake", NULL);
}

void finding_advise_logs(Finding *finding, const char *namespace) {
    finding_advise(finding,
                   (Kubectl){false, "logs", "deployment/", MCM_DEPLOYMENT, namespace, "--all-containers --tail=200"});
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
    const char *kind = object->kind == KIND_NODE ? "node/" : object->kind == KIND_POD ? "pod/" : "machine/";
    finding_advise(finding,
                   (Kubectl){object->kind != KIND_MACHINE, "patch", kind, object->name, object->namespace, rest});
}
