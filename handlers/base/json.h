/* Reads JSON as slices of the original text.
 *
 * No tree is built and nothing is printed back, so 64-bit numbers and \u0000 survive, and memory does not
 * depend on the input's shape. A slice borrows its text. Every accessor takes an absent slice, or one of
 * another type, and answers as for an empty value. */
#pragma once

#include "handlers/base/error.h"

/* Go refuses to decode more than 10,000 levels; a review or a list adds a few around an object. */
#define JSON_MAX_DEPTH 10100

/* Where one container ends, and how many of the spans that follow lie inside it. */
typedef struct {
    const char *start, *end;
    size_t inner;
} JsonSpan;

/* The outermost containers of a text, in order. Those that are not here are skipped by scanning. */
typedef struct {
    JsonSpan spans[128];
    size_t count;
} JsonIndex;

typedef struct {
    const char *start; /* NULL when absent */
    size_t length;
    const JsonSpan *span;
} Json;

typedef enum { JSON_ABSENT, JSON_NULL, JSON_SCALAR, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonType;

#define JSON_NONE ((Json){0})

/* Checks that `text` is exactly one JSON value. `index` is optional, and must outlive the slices. */
bool json_parse(const char *text, size_t length, JsonIndex *index, Json *root, GError **error);

/* The slice for text that was copied out of a parsed document. "" is absent. */
Json json_trusted(const char *text);

JsonType json_type(Json value);

typedef struct {
    Json key; /* absent in an array */
    Json value;
    const char *at, *end;
    const JsonSpan *span, *last_span;
    bool in_object;
} JsonCursor;

JsonCursor json_cursor(Json container);
bool json_next(JsonCursor *cursor);

/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares a variable */
#define JSON_EACH(cursor, container) for (JsonCursor cursor = json_cursor(container); json_next(&cursor);)

/* A NULL-terminated list of keys. */
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

Json json_get(Json object, const char *key);
Json json_path(Json object, const char *const *keys);
#define json_at(object, ...) json_path(object, KEYS(__VA_ARGS__))

/* Finds several members in one pass: json_pick(object, {"spec", &spec}, {"status", &status}). */
typedef struct {
    const char *key;
    Json *value;
} JsonField;
void json_pick_fields(Json object, const JsonField *fields);
#define json_pick(object, ...) json_pick_fields(object, (const JsonField[]){__VA_ARGS__, {NULL, NULL}})

bool json_is(Json string, const char *text);
bool json_is_true(Json value);
bool json_contains(Json array, const char *text);
bool json_mentions(Json value, const char *words); /* anywhere in its text, unescaped */
gint64 json_integer(Json number);                  /* 0 unless it is a whole number */

/* Decodes a string; NUL and lone surrogates become U+FFFD. `out` needs string.length + 1 bytes. */
size_t json_decode(Json string, char *out);
char *json_string(Json string); /* never NULL; the caller frees it */

size_t json_decoded_length(Json string); /* at least that of its text, with no copy */

/* Like json_string, for a name or a word of which a sender chooses the size. Longer text ends in "...". */
#define JSON_MAX_EXCERPT 1024
char *json_excerpt(Json string);

/* The JSON that a string holds, such as an annotation; absent if it holds none. The caller frees `*text`. */
Json json_unwrap(Json string, size_t max_length, char **text);

/* Compares bytes. The API server sorts keys and spells each value one way, so that compares values. */
bool json_same(Json a, Json b);

/* Compares the members that `ignore` (optional) leaves, so an absent object equals an empty one. */
bool json_same_members(Json a, Json b, bool (*ignore)(Json key, Json value));

/* Compares two objects apart from the value at `keys` and the parents that only it needs. */
bool json_same_except(Json a, Json b, const char *const *keys);

static inline bool json_has_text(Json value) { return json_type(value) == JSON_STRING && !json_is(value, ""); }

/* The first item of the array whose member `key` is that string. */
Json json_find(Json array, const char *key, const char *text);
