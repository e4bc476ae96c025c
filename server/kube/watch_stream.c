#include "server/kube/watch_stream.h"

#include <string.h>

void watch_stream_clear(WatchStream *stream) {
    if (stream->partial)
        g_string_free(g_steal_pointer(&stream->partial), TRUE);
}

static bool read_event(WatchStream *stream, const char *line, size_t length, GError **error) {
    JsonIndex index;
    Json root, type, object;
    if (length == 0)
        return true;
    if (!json_parse(line, length, &index, &root, error))
        return fail_within(error, "an event is ");
    json_pick(root, {"type", &type}, {"object", &object});
    if (json_is(type, "ERROR"))
        return kube_fail_with_status(json_integer(json_get(object, "code")), object, error);

    Json metadata = json_get(object, "metadata");
    bool put = json_is(type, "ADDED") || json_is(type, "MODIFIED"), deleted = json_is(type, "DELETED");
    bool understood = put || deleted ? json_type(json_get(metadata, "name")) == JSON_STRING : json_is(type, "BOOKMARK");
    Json version = json_get(metadata, "resourceVersion");
    if (!understood || json_type(version) != JSON_STRING || version.length > MAX_VERSION)
        return fail(error, "an event has no known type, or no object with a name and a version");
    stream->on_event(stream->data, put ? WATCH_PUT : deleted ? WATCH_DELETED : WATCH_BOOKMARK, object);
    return true;
}

bool watch_stream_feed(WatchStream *stream, const char *bytes, size_t length, GError **error) {
    while (length) {
        const char *newline = memchr(bytes, '\n', length);
        size_t piece = newline ? (size_t)(newline - bytes) : length;
        if (piece + (stream->partial ? stream->partial->len : 0) > WATCH_MAX_EVENT)
            return fail(error, "an event is larger than the limit of 8 MiB");
        if (!newline || stream->partial)
            stream->partial =
                g_string_append_len(stream->partial ? stream->partial : g_string_new(NULL), bytes, (gssize)piece);
        if (!newline)
            break;
        bool read = stream->partial ? read_event(stream, stream->partial->str, stream->partial->len, error)
                                    : read_event(stream, bytes, piece, error);
        watch_stream_clear(stream);
        if (!read)
            return false;
        bytes += piece + 1;
        length -= piece + 1;
    }
    return true;
}
