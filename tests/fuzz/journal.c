/* The input as a journal. Its entries are merged and written back, and that must be sound. */
#include "handlers/journal/merge.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Json root;
    if (!json_parse((const char *)data, size, NULL, &root, NULL))
        return 0;
    guint damaged;
    g_autoptr(Journal) stored = journal_parse(KIND_JOURNAL, root, &fuzz_policy);
    g_autoptr(GPtrArray) read = journal_entries(stored, &damaged), merged = journal_entries_new();
    journal_merge(merged, read);
    journal_trim(merged, 0, MAX_JOURNAL);
    g_autoptr(Write) write = journal_write(NULL, &(Policy){"shoot", .state_namespace = "shoot"}, merged);
    if (!write)
        return 0;
    g_autofree char *text = cJSON_PrintUnformatted(write->body);
    g_autoptr(Journal) written = journal_parse(KIND_JOURNAL, json_trusted(text), &fuzz_policy);
    g_autoptr(GPtrArray) again = journal_entries(written, &damaged);
    g_assert(!damaged && again->len == merged->len && strlen(written->lines) <= MAX_JOURNAL);
    journal_merge(again, merged);
    g_assert(again->len == merged->len);
    return 0;
}
