/* Slicing with and without the index must agree, and each slice must be JSON by itself. */
#include "tests/fuzz/fuzz.h"

#define MAX_WALKED_DEPTH 8

static void walk(Json indexed, Json scanned, int depth) {
    g_assert(indexed.start == scanned.start && indexed.length == scanned.length);
    g_assert(!indexed.start || json_parse(indexed.start, indexed.length, NULL, &(Json){0}, NULL));
    g_autofree char *text = json_string(indexed);
    g_assert(json_is(indexed, text) == (json_type(indexed) == JSON_STRING));
    json_integer(indexed);
    JsonCursor other = json_cursor(scanned);
    JSON_EACH (member, indexed) {
        g_assert(json_next(&other));
        if (depth < MAX_WALKED_DEPTH) {
            walk(member.key, other.key, depth + 1);
            walk(member.value, other.value, depth + 1);
        }
    }
    g_assert(!json_next(&other));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    JsonIndex index;
    Json root;
    if (json_parse((const char *)data, size, &index, &root, NULL))
        walk(root, (Json){root.start, root.length, NULL}, 0);
    return 0;
}
