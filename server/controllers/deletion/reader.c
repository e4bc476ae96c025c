#include "server/controllers/deletion/reader.h"

ReadOptions reader_options(FactReader *reader, Fact fact) {
    bool live = reader_wants_live(reader, fact) || fact == FACT_PODS;
    gint64 not_before = reader->began_at - (live ? LIVE_FOR : LIVE_READS_KEPT);
    if (reader_wants_live(reader, FACT_MACHINE) && (fact == FACT_MACHINE || fact == FACT_CLASS))
        not_before = MAX(not_before, reader->log.target_heard_at);
    return (ReadOptions){live, not_before, &reader->log};
}

bool reader_get(FactReader *reader, Fact fact, const Query *query, void *view, GError **error) {
    return shoot_get(reader->client, query, reader_options(reader, fact), view, error);
}

GPtrArray *reader_list(FactReader *reader, Fact fact, const Query *query, GError **error) {
    return shoot_list(reader->client, query, reader_options(reader, fact), error);
}

/* This only spares a write that would be refused, so an answer that we may not have counts as "no". */
bool reader_is_terminating(FactReader *reader, const char *name) {
    g_autoptr(Object) namespace = NULL;
    reader_get(reader, FACT_NAMESPACE, QUERY(KIND_NAMESPACE, .name = name), &namespace, NULL);
    return namespace && namespace->deleted_at;
}
