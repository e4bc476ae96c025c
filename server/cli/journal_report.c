#include "server/cli/journal_report.h"

#include "server/cli/output.h"

#define JOURNALS_PER_PAGE 20

typedef struct {
    CliContext *context;
    GPtrArray *entries;
} EntryCollector;

static void entry_free(void *one) {
    journal_entry_free(((ReportEntry *)one)->entry);
    g_free(one);
}

/* One in another place may have been left by an earlier instance, or be anybody's work. */
static bool is_in_its_place(CliContext *context, const Journal *journal) {
    const char *namespace = journal->machine_namespace;
    if (!text_is_object_name(namespace))
        return false;
    const Instance *instance = cli_context_instance(context, namespace);
    return !instance->lease || g_str_equal(instance->policy.state_namespace, journal->meta.namespace);
}

static void take_entries(void *data, void *view) {
    EntryCollector *collector = data;
    CliContext *context = collector->context;
    g_autoptr(Journal) journal = view;
    const char *namespace = g_string_chunk_insert_const(context->texts, journal->machine_namespace);
    const char *stored_in = g_string_chunk_insert_const(context->texts, journal->meta.namespace);
    const char *where = *context->namespace ? NULL : namespace;
    if (!is_in_its_place(context, journal))
        return;
    guint damaged;
    g_autoptr(GPtrArray) entries = journal_entries(journal, &damaged);
    g_ptr_array_set_free_func(entries, NULL);
    EACH (JournalEntry, entry, entries)
        g_ptr_array_add(collector->entries, NEW(ReportEntry, namespace, stored_in, entry));
    if (journal->has_newer_format)
        warnings_add(&context->warnings, LEVEL_UNSEEN, where, "a later version wrote the journal; upgrade this plugin");
    if (damaged)
        warnings_add(&context->warnings, LEVEL_UNSEEN, where, "the journal is damaged, and some lines are left out");
}

/* Whoever may not read Events gets the journal all the same. */
static void warn_of_failed_writes(CliContext *context, const char *state_namespace) {
    g_autofree char *selector =
        g_strconcat("source=" KEEPER_NAME ",reason=", reason_name(REASON_JOURNAL_INCOMPLETE), NULL);
    g_autofree char *own_name = journal_name(context->namespace);
    const Query *query = QUERY(KIND_EVENT, state_namespace, .fields = selector, .parse = whole_object_parse);
    EACH_OF (const WholeObject, event, kube_list(context->clusters->control, query, NULL)) {
        Json root = json_trusted(event->json);
        g_autofree char *message = json_excerpt(json_get(root, "message"));
        if (!*context->namespace || json_is(json_at(root, "involvedObject", "name"), own_name))
            warnings_add(&context->warnings, LEVEL_UNSEEN, NULL, "entries may be missing. %s ago, mcm-keeper said: %s",
                         output_age(event->meta.created_at).text, message);
    }
}

static int by_time(const void *a, const void *b) {
    gint64 left = (*(const ReportEntry *const *)a)->entry->time, right = (*(const ReportEntry *const *)b)->entry->time;
    return (left > right) - (left < right);
}

GPtrArray *journal_report_read(CliContext *context, GError **error) {
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
    EntryCollector collector = {context, entries};
    KubeClient *control = context->clusters->control;
    const char *place = context->options->state_namespace;
    if (*context->namespace) {
        g_autofree char *name = journal_name(context->namespace);
        Journal *journal = NULL;
        place = cli_context_instance(context, context->namespace)->policy.state_namespace;
        if (!kube_get(control, QUERY(KIND_JOURNAL, place, name), &journal, error))
            return NULL;
        if (journal)
            take_entries(&collector, journal);
    } else if (!kube_list_each(control,
                               QUERY(KIND_JOURNAL, place, .labels = JOURNAL_SELECTOR, .page_size = JOURNALS_PER_PAGE),
                               take_entries, &collector, NULL, error)) {
        return NULL;
    }
    warn_of_failed_writes(context, place);
    g_ptr_array_sort(entries, by_time);
    return g_steal_pointer(&entries);
}

bool report_entry_has(const ReportEntry *one, const char *key, const char *text) {
    return json_is(json_get(json_trusted(one->entry->line), key), text);
}

cJSON *report_entry_json(const ReportEntry *one) {
    cJSON *object = output_copy(json_trusted(one->entry->line));
    output_set_text(object, "namespace", one->namespace);
    return object;
}
