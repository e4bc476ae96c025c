#include "handlers/diagnosis/summary.h"

static void summary_free(void *data) {
    Summary *summary = data;
    g_free(summary->cause);
    g_ptr_array_unref(summary->members);
    g_free(summary);
}

static int largest_first(const void *a, const void *b) {
    return (int)(*(const Summary *const *)b)->members->len - (int)(*(const Summary *const *)a)->members->len;
}

static const char *message_of(const Examined *one) {
    return one->finding->plan.message ? one->finding->plan.message : "";
}

GPtrArray *summaries_of(GPtrArray *examined) {
    GPtrArray *summaries = g_ptr_array_new_with_free_func(summary_free);
    g_autoptr(GHashTable) by_cause = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH (Examined, one, examined) {
        g_autofree char *cause =
            one->finding->cause ? g_strdup(one->finding->cause) : finding_without_names(message_of(one), one->machine);
        g_autofree char *key = g_strconcat(reason_name(examined_reason(one)), " ", cause, NULL);
        Summary *summary = g_hash_table_lookup(by_cause, key);
        if (!summary) {
            summary = NEW(Summary, examined_reason(one), g_strdup(message_of(one)), g_ptr_array_new());
            g_hash_table_insert(by_cause, g_steal_pointer(&key), summary);
            g_ptr_array_add(summaries, summary);
        } else if (!g_str_equal(summary->cause, message_of(one))) {
            g_free(summary->cause);
            summary->cause = g_steal_pointer(&cause);
        }
        g_ptr_array_add(summary->members, one);
    }
    g_ptr_array_sort(summaries, largest_first);
    return summaries;
}
