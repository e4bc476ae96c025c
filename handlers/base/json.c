#include "handlers/base/json.h"

#include <string.h>

#define REPLACEMENT_CHARACTER 0xFFFD

Json json_trusted(const char *text) { return *text ? (Json){text, strlen(text), NULL} : JSON_NONE; }

JsonType json_type(Json value) {
    switch (value.start ? *value.start : '\0') {
    case '\0': return JSON_ABSENT;
    case 'n': return JSON_NULL;
    case '"': return JSON_STRING;
    case '[': return JSON_ARRAY;
    case '{': return JSON_OBJECT;
    default: return JSON_SCALAR;
    }
}

static inline const char *skip_string(const char *at, const char *end) {
    for (;;) {
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
        const char *escapes = at;
        while (escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
}

static const char *skip_container(const char *at, const char *end) {
    size_t depth = 0;
    do {
        if (*at == '"') {
            at = skip_string(at, end);
            continue;
        }
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        at++;
    } while (depth);
    return at;
}

static inline bool is_separator(char c) { return c == ',' || c == ':' || (guchar)c <= ' '; }

/* Takes the next key or value. The cursor's end is its container's closing bracket. */
static inline Json take(JsonCursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && is_separator(*at))
        at++;
    if (at == cursor->end)
        return JSON_NONE;

    Json value = {.start = at};
    if (*at == '"') {
        at = skip_string(at, cursor->end);
    } else if (*at != '{' && *at != '[') {
        while (at < cursor->end && !is_separator(*at))
            at++;
    } else if (cursor->span != cursor->last_span) {
        value.span = cursor->span + 1;
        cursor->span = value.span + value.span->inner;
        at = value.span->end;
    } else {
        at = skip_container(at, cursor->end);
    }
    value.length = (size_t)(at - value.start);
    cursor->at = at;
    return value;
}

JsonCursor json_cursor(Json container) {
    JsonType type = json_type(container);
    if (type != JSON_OBJECT && type != JSON_ARRAY)
        return (JsonCursor){0};
    return (JsonCursor){.at = container.start + 1,
                        .end = container.start + container.length - 1,
                        .span = container.span,
                        .last_span = container.span ? container.span + container.span->inner : NULL,
                        .in_object = type == JSON_OBJECT};
}

bool json_next(JsonCursor *cursor) {
    if (cursor->at == cursor->end)
        return false;
    if (cursor->in_object)
        cursor->key = take(cursor);
    cursor->value = take(cursor);
    return cursor->value.start != NULL;
}

bool json_is(Json string, const char *text) {
    if (json_type(string) != JSON_STRING)
        return false;
    const char *at = string.start + 1, *wanted = text;
    for (; *at != '"' && *at != '\\'; at++, wanted++)
        if (*at != *wanted)
            return false;
    if (*at == '"')
        return *wanted == '\0';
    if (string.length > 6 * strlen(text) + 2) /* no escape takes more than six bytes for one */
        return false;
    g_autofree char *decoded = json_string(string);
    return g_str_equal(decoded, text);
}

/* The two lookups inline what they call, since a call costs more than passing a short key. */
__attribute__((flatten)) Json json_get(Json object, const char *key) {
    JSON_EACH (member, object)
        if (json_is(member.key, key))
            return member.value;
    return JSON_NONE;
}

Json json_path(Json object, const char *const *keys) {
    for (; *keys; keys++)
        object = json_get(object, *keys);
    return object;
}

__attribute__((flatten)) void json_pick_fields(Json object, const JsonField *fields) {
    for (const JsonField *field = fields; field->key; field++)
        *field->value = JSON_NONE;
    JSON_EACH (member, object)
        for (const JsonField *field = fields; field->key; field++)
            if (!field->value->start && json_is(member.key, field->key)) {
                *field->value = member.value;
                break;
            }
}

bool json_is_true(Json value) { return value.start && *value.start == 't'; }

bool json_contains(Json array, const char *text) {
    JSON_EACH (item, array)
        if (json_is(item.value, text))
            return true;
    return false;
}

bool json_mentions(Json value, const char *words) {
    return value.start && memmem(value.start, value.length, words, strlen(words));
}

gint64 json_integer(Json number) {
    char digits[24] = "";
    gint64 value = 0;
    if (number.start && number.length < sizeof digits)
        memcpy(digits, number.start, number.length);
    return g_ascii_string_to_signed(digits, 10, G_MININT64, G_MAXINT64, &value, NULL) ? value : 0;
}

static gunichar read_code_unit(const char *escape) {
    gunichar unit = 0;
    for (int i = 2; i < 6; i++)
        unit = unit * 16 + (gunichar)g_ascii_xdigit_value(escape[i]);
    return unit;
}

static gunichar take_escape(const char **at) {
    const char *escape = *at;
    if (escape[1] != 'u') {
        static const char letters[] = "bfnrt";
        const char *letter = strchr(letters, escape[1]);
        *at += 2;
        return (guchar)(letter ? "\b\f\n\r\t"[letter - letters] : escape[1]);
    }
    gunichar unit = read_code_unit(escape);
    *at += 6;
    if ((unit & 0xFC00) == 0xD800 && escape[6] == '\\' && escape[7] == 'u') {
        gunichar low = read_code_unit(*at);
        if ((low & 0xFC00) == 0xDC00) {
            *at += 6;
            return 0x10000 + ((unit & 0x3FF) << 10) + (low & 0x3FF);
        }
    }
    return unit == 0 || (unit & 0xF800) == 0xD800 ? REPLACEMENT_CHARACTER : unit;
}

/* Stops at the closing quote, or at the first character that starts at `limit` or beyond. */
static size_t decode_until(const char *at, const char *limit, char *out) {
    size_t length = 0;
    while (at < limit && *at != '"') {
        if (*at == '\\')
            length += (size_t)g_unichar_to_utf8(take_escape(&at), out + length);
        else
            out[length++] = *at++;
    }
    return length;
}

size_t json_decode(Json string, char *out) {
    bool is_string = json_type(string) == JSON_STRING;
    size_t length = is_string ? decode_until(string.start + 1, string.start + string.length, out) : 0;
    out[length] = '\0';
    return length;
}

size_t json_decoded_length(Json string) {
    if (json_type(string) != JSON_STRING)
        return 0;
    size_t length = string.length - 2;
    const char *end = string.start + string.length;
    for (const char *at = string.start; (at = memchr(at, '\\', (size_t)(end - at))); at += 2)
        length -= at[1] != 'u' ? 1 : memcmp(at + 2, "00", 2) == 0 && at[4] < '8' ? 5 : 3;
    return length;
}

char *json_string(Json string) {
    char *text = g_strnfill(json_type(string) == JSON_STRING ? string.length : 0, '\0');
    json_decode(string, text);
    return text;
}

char *json_excerpt(Json string) {
    if (json_type(string) != JSON_STRING || string.length <= JSON_MAX_EXCERPT)
        return json_string(string);
    char *text = g_malloc(JSON_MAX_EXCERPT + 4 + sizeof "..."); /* the last character takes up to 4 bytes */
    size_t length = decode_until(string.start + 1, string.start + JSON_MAX_EXCERPT, text);
    memcpy(text + length, "...", sizeof "...");
    return text;
}

Json json_unwrap(Json string, size_t max_length, char **text) {
    *text = string.start && string.length <= max_length ? json_string(string) : NULL;
    Json value;
    return *text && json_parse(*text, strlen(*text), NULL, &value, NULL) ? value : JSON_NONE;
}

bool json_same(Json a, Json b) {
    return a.length == b.length && (!a.start || !b.start || memcmp(a.start, b.start, a.length) == 0);
}

static bool next_kept(JsonCursor *cursor, bool (*ignore)(Json, Json), const char *ignored_key) {
    while (json_next(cursor))
        if (!(ignore && ignore(cursor->key, cursor->value)) && !(ignored_key && json_is(cursor->key, ignored_key)))
            return true;
    return false;
}

static bool same_kept(Json a, Json b, bool (*ignore)(Json, Json), const char *ignored_key) {
    JsonCursor left = json_cursor(a), right = json_cursor(b);
    while (next_kept(&left, ignore, ignored_key))
        if (!next_kept(&right, ignore, ignored_key) || !json_same(left.key, right.key) ||
            !json_same(left.value, right.value))
            return false;
    return !next_kept(&right, ignore, ignored_key);
}

bool json_same_members(Json a, Json b, bool (*ignore)(Json key, Json value)) {
    return json_same(a, b) || same_kept(a, b, ignore, NULL);
}

bool json_same_except(Json a, Json b, const char *const *keys) {
    for (; *keys && !json_same(a, b); keys++) {
        if (!same_kept(a, b, NULL, *keys))
            return false;
        a = json_get(a, *keys);
        b = json_get(b, *keys);
    }
    return true;
}

Json json_find(Json array, const char *key, const char *text) {
    JSON_EACH (item, array)
        if (json_is(json_get(item.value, key), text))
            return item.value;
    return JSON_NONE;
}
