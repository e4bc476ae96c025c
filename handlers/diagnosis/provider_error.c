#include "handlers/diagnosis/provider_error.h"

#define MAX_READ 4096
#define MAX_SHOWN 600

/* In the order in which they are applied. */
static const struct {
    const char *pattern, *replacement;
} REWRITES[] = {
    {"\\s+", " "},
    {"^(Cloud provider message -|VM deletion failed due to -|Error occurred while decoding machine error:) ", ""},
    {"\\.?( Aborting operation\\.| However, will re-try in the next resync\\.)? Initiate VM deletion$", ""},
    {"machine codes error: code = \\[\\w+\\] message = \\[(.*)\\]", "\\1"},
    {"machine codes error: code = \\[\\w+\\] message = \\[(.*)\\]", "\\1"}, /* some providers wrap it themselves */
    {"(?i),? ?\\b(x-ms-)?(request|correlation|trace) ?-?id\"?[:=] ?\"?[\\w-]{8,}\"?", ""},
    {"^(.+?)[,: -]*\\b(?:api error|ERROR CODE:|googleapi:) (.+)$", "\\2 (\\1)"}, /* AWS, Azure and GCP */
};

static void *compile(G_GNUC_UNUSED void *unused) {
    static GRegex *compiled[G_N_ELEMENTS(REWRITES)];
    for (size_t i = 0; i < G_N_ELEMENTS(REWRITES); i++)
        compiled[i] = g_regex_new(REWRITES[i].pattern, G_REGEX_RAW, 0, NULL);
    return compiled;
}

bool provider_error_stands(const Machine *machine) {
    if (machine->meta.deleted_at)
        return *machine->last_error && machine->task == TASK_DELETE;
    return *machine->last_error && machine->task == TASK_CREATE && !machine_failed_to_join(machine);
}

char *provider_error_text(const Machine *machine) {
    static GOnce once = G_ONCE_INIT;
    GRegex **compiled = g_once(&once, compile, NULL);
    g_autofree char *text = g_strndup(machine->last_error, MAX_READ);
    for (size_t i = 0; i < G_N_ELEMENTS(REWRITES); i++) {
        g_autofree char *before = text;
        text = g_regex_replace(compiled[i], before, -1, 0, REWRITES[i].replacement, 0, NULL);
        if (!text) /* PCRE has given up */
            text = g_steal_pointer(&before);
    }
    return text_printable(text, MAX_SHOWN);
}
