#include "server/kube/watch_stream.h"
#include "tests/unit/unit.h"

#include <string.h>

#define EVENT(type) "{\"type\":\"" type "\",\"object\":{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"1\"}}}\n"

static void note(void *log, WatchEvent event, G_GNUC_UNUSED Json object) { g_string_append_c(log, "PDB"[event]); }

TEST(events_are_the_same_however_the_bytes_arrive) {
    const char *text = EVENT("ADDED") EVENT("MODIFIED") EVENT("BOOKMARK") EVENT("DELETED") "{\"type\":\"ADD";
    for (size_t piece = 1; piece <= strlen(text); piece++) {
        g_autoptr(GString) log = g_string_new(NULL);
        g_auto(WatchStream) stream = {.on_event = note, .data = log};
        for (size_t at = 0; at < strlen(text); at += piece)
            CU_ASSERT(watch_stream_feed(&stream, text + at, MIN(piece, strlen(text) - at), NULL));
        CU_ASSERT_STRING_EQUAL(log->str, "PPBD");
    }
}

static GError *failure_of(const char *text) {
    g_auto(WatchStream) stream = {0};
    GError *error = NULL;
    CU_ASSERT_FALSE(watch_stream_feed(&stream, text, strlen(text), &error));
    return error;
}

TEST(errors_nonsense_and_endless_lines_end_the_watch) {
    g_autofree char *endless = g_strnfill(WATCH_MAX_EVENT + 1, ' ');
    g_autoptr(GError) expired = failure_of("{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"code\":410}}\n");
    g_autoptr(GError) unknown = failure_of(EVENT("RENAMED"));
    g_autoptr(GError) too_long = failure_of(endless);
    CU_ASSERT(kube_error_is(expired, KUBE_ERROR_EXPIRED));
    CU_ASSERT(unknown && strstr(unknown->message, "no known type"));
    CU_ASSERT(too_long && strstr(too_long->message, "8 MiB"));
}
