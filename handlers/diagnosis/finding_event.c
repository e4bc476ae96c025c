#include "handlers/diagnosis/finding_event.h"

#include <string.h>

#define MAX_ENCODED 16384

void *finding_event_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json about = json_get(object, "involvedObject");
    FindingEvent event = {.written_at = time_from_json(json_get(object, "lastTimestamp"))};
    ViewBuilder builder = view_begin(&event.meta, sizeof event, kind, &metadata);
    view_text(&builder, &event.about_kind, json_get(about, "kind"));
    view_text(&builder, &event.about_name, json_get(about, "name"));
    view_text(&builder, &event.about_uid, json_get(about, "uid"));
    Json finding = json_get(metadata.annotations, ANNOTATION_FINDING);
    view_text(&builder, &event.finding, finding.length <= MAX_ENCODED ? finding : JSON_NONE);
    return view_finish(&builder);
}

static const char *phase_of(const Machine *machine) {
    return machine->meta.deleted_at ? "Terminating" : machine->phase;
}

char *finding_event_encode(const Finding *finding, const Machine *machine) {
    g_autoptr(cJSON) out = cJSON_CreateObject();
    json_set(out, json_new_integer(1), "format");
    json_set_text(out, reason_name(finding->plan.reason), "reason");
    json_set_text(out, finding->plan.message, "message");
    json_set_text(out, finding->plan.next, "next");
    if (finding->cause)
        json_set_text(out, finding->cause, "cause");
    if (finding->since)
        json_set_text(out, time_format(finding->since).text, "since");
    if (finding->deadline)
        json_set_text(out, time_format(finding->deadline).text, "deadline");
    if (machine)
        json_set_text(out, phase_of(machine), "phase");
    cJSON *commands = cJSON_AddArrayToObject(out, "commands");
    for (size_t i = 0; i < finding->advice_count; i++) {
        cJSON *command = cJSON_CreateObject();
        json_set_text(command, finding->advice[i].in_target ? "target" : "control", "cluster");
        json_set_text(command, finding->advice[i].command, "run");
        cJSON_AddItemToArray(commands, command);
    }
    return cJSON_PrintUnformatted(out);
}

static char *printable(Json string) {
    g_autofree char *text = json_excerpt(string);
    return string.start ? text_printable(text, JSON_MAX_EXCERPT) : NULL;
}

static void *compile_command(G_GNUC_UNUSED void *unused) {
    return g_regex_new("^kubectl( [\\w./=:,-]+| [\\w./=]*'[^']*')+\\z", 0, 0, NULL);
}

/* Others may write Events too, and an operator will paste these into a shell. */
static bool is_one_command(const char *text) {
    static GOnce once = G_ONCE_INIT;
    return g_regex_match(g_once(&once, compile_command, NULL), text, 0, NULL);
}

bool finding_event_decode(const FindingEvent *event, const Machine *machine, Finding *finding) {
    Json root;
    if (!json_parse(event->finding, strlen(event->finding), NULL, &root, NULL) ||
        json_integer(json_get(root, "format")) != 1 ||
        (machine && !json_is(json_get(root, "phase"), phase_of(machine))))
        return false;
    g_autofree char *name = json_excerpt(json_get(root, "reason"));
    if (!reason_is_held(reason_named(name)) || !json_get(root, "message").start)
        return false;
    *finding = (Finding){.plan.reason = reason_named(name),
                         .plan.message = printable(json_get(root, "message")),
                         .plan.next = printable(json_get(root, "next")),
                         .cause = printable(json_get(root, "cause")),
                         .since = time_from_json(json_get(root, "since")),
                         .deadline = time_from_json(json_get(root, "deadline"))};
    JSON_EACH (command, json_get(root, "commands")) {
        g_autofree char *run = printable(json_get(command.value, "run"));
        if (run && finding->advice_count < MAX_ADVICE && is_one_command(run))
            finding->advice[finding->advice_count++] =
                (Advice){json_is(json_get(command.value, "cluster"), "target"), g_steal_pointer(&run)};
    }
    return true;
}
