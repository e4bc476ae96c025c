/* The one pass that checks JSON text. json.c relies on it and checks nothing again. */
#include "handlers/base/json.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Deep enough for request.object.metadata.managedFields in a review. */
#define INDEXED_DEPTH 5
#define BLOCK 64 /* bytes that are looked at together; most hold several strings */

typedef struct {
    const char *end;
    const char *fault; /* where the text stopped being JSON */
    const char *marked_until;
    guint64 stops; /* a bit for each byte of the block before marked_until at which scan_plain stops */
    size_t depth;
    JsonIndex *index;
    JsonSpan *open[INDEXED_DEPTH];
    char *closers; /* the bracket that ends each open container */
} Parser;

/* Each scan_* takes the position of a token and returns the one after it, or NULL. */
static const char *reject(Parser *parser, const char *at) {
    parser->fault = at;
    return NULL;
}

static inline char peek(const Parser *parser, const char *at) { return at < parser->end ? *at : '\0'; }

static inline const char *scan_space(const Parser *parser, const char *at) {
    while (at < parser->end && (guchar)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static const char *scan_escape(Parser *parser, const char *at) {
    char kind = peek(parser, ++at);
    if (kind != 'u')
        return kind && strchr("\"\\/bfnrt", kind) ? at + 1 : reject(parser, at);
    for (int digit = 0; digit < 4; digit++)
        if (!g_ascii_isxdigit(peek(parser, ++at)))
            return reject(parser, at);
    return at + 1;
}

#ifdef __SSE2__
static inline void mark_block(Parser *parser, const char *at) {
    typedef guchar Bytes __attribute__((vector_size(16)));
    guint64 stops = 0;
#pragma GCC unroll 4
    for (size_t offset = 0; offset < BLOCK; offset += sizeof(Bytes)) {
        Bytes bytes;
        memcpy(&bytes, at + offset, sizeof bytes);
        stops |= (guint64)_mm_movemask_epi8((__m128i)((bytes == '"') | (bytes == '\\') | (bytes < ' '))) << offset;
    }
    parser->stops = stops;
    parser->marked_until = at + BLOCK;
}
#endif

/* Passes characters that need no thought, up to a quote, a backslash or a control byte. */
static inline const char *scan_plain(Parser *parser, const char *at) {
#ifdef __SSE2__
    for (; at < parser->marked_until || parser->end - at >= BLOCK; at = parser->marked_until) {
        if (at >= parser->marked_until)
            mark_block(parser, at);
        guint64 ahead = parser->stops >> (BLOCK - (parser->marked_until - at));
        if (ahead)
            return at + __builtin_ctzll(ahead);
    }
#endif
    while (at < parser->end && *at != '"' && *at != '\\' && (guchar)*at >= ' ')
        at++;
    return at;
}

static inline const char *scan_string(Parser *parser, const char *at) {
    for (at++; at;) {
        at = scan_plain(parser, at);
        if (peek(parser, at) == '"')
            return at + 1;
        at = peek(parser, at) == '\\' ? scan_escape(parser, at) : reject(parser, at);
    }
    return NULL;
}

static const char *scan_digits(Parser *parser, const char *at) {
    if (!g_ascii_isdigit(peek(parser, at)))
        return reject(parser, at);
    while (g_ascii_isdigit(peek(parser, at)))
        at++;
    return at;
}

static const char *scan_number(Parser *parser, const char *at) {
    at += peek(parser, at) == '-';
    at = peek(parser, at) == '0' ? at + 1 : scan_digits(parser, at);
    if (at && peek(parser, at) == '.')
        at = scan_digits(parser, at + 1);
    if (at && g_ascii_tolower(peek(parser, at)) == 'e') {
        char sign = peek(parser, ++at);
        at = scan_digits(parser, at + (sign == '+' || sign == '-'));
    }
    return at;
}

static const char *scan_word(Parser *parser, const char *at, const char *word) {
    for (; *word; word++, at++)
        if (peek(parser, at) != *word)
            return reject(parser, at);
    return at;
}

static inline const char *scan_scalar(Parser *parser, const char *at) {
    switch (peek(parser, at)) {
    case '"': return scan_string(parser, at);
    case 't': return scan_word(parser, at, "true");
    case 'f': return scan_word(parser, at, "false");
    case 'n': return scan_word(parser, at, "null");
    default: return scan_number(parser, at);
    }
}

/* Passes `"key":` when inside an object, and stops at the value. */
static inline const char *scan_key(Parser *parser, const char *at) {
    if (parser->closers[parser->depth - 1] != '}')
        return at;
    at = peek(parser, at) == '"' ? scan_string(parser, at) : reject(parser, at);
    if (!at)
        return NULL;
    at = scan_space(parser, at);
    return peek(parser, at) == ':' ? scan_space(parser, at + 1) : reject(parser, at);
}

static inline void open_container(Parser *parser, const char *at) {
    JsonIndex *index = parser->index;
    if (parser->depth < INDEXED_DEPTH) {
        JsonSpan *span = index && index->count < G_N_ELEMENTS(index->spans) ? &index->spans[index->count++] : NULL;
        if (span)
            span->start = at;
        parser->open[parser->depth] = span;
    }
    parser->closers[parser->depth++] = *at == '{' ? '}' : ']';
}

static inline void close_container(Parser *parser, const char *end) {
    JsonSpan *span = --parser->depth < INDEXED_DEPTH ? parser->open[parser->depth] : NULL;
    if (span) {
        span->end = end;
        span->inner = (size_t)(parser->index->spans + parser->index->count - span - 1);
    }
}

/* After a value: closes what ends here, and stops at the next value or after the outermost one. */
static inline const char *scan_sequel(Parser *parser, const char *at) {
    while (parser->depth) {
        at = scan_space(parser, at);
        if (peek(parser, at) == ',')
            return scan_key(parser, scan_space(parser, at + 1));
        if (peek(parser, at) != parser->closers[parser->depth - 1])
            return reject(parser, at);
        close_container(parser, ++at);
    }
    return at;
}

static const char *scan_value(Parser *parser, const char *at) {
    do {
        if (peek(parser, at) != '{' && peek(parser, at) != '[') {
            at = scan_scalar(parser, at);
        } else if (parser->depth == JSON_MAX_DEPTH) {
            return reject(parser, at);
        } else {
            open_container(parser, at);
            at = scan_space(parser, at + 1);
            if (peek(parser, at) != parser->closers[parser->depth - 1]) {
                at = scan_key(parser, at);
                continue;
            }
        }
        at = at ? scan_sequel(parser, at) : NULL;
    } while (at && parser->depth);
    return at;
}

/* It inlines what it calls, because a review is mostly short strings. */
__attribute__((flatten)) bool json_parse(const char *text, size_t length, JsonIndex *index, Json *root,
                                         GError **error) {
    *root = JSON_NONE;
    if (length == 0)
        return fail(error, "not JSON: it is empty");
    char closers[JSON_MAX_DEPTH];
    Parser parser = {.end = text + length, .marked_until = text, .index = index, .closers = closers};
    if (index)
        index->count = 0;

    const char *start = scan_space(&parser, text);
    const char *end = scan_value(&parser, start);
    if (!end && parser.depth == JSON_MAX_DEPTH)
        return fail(error, "JSON is nested deeper than the limit of %d levels", JSON_MAX_DEPTH);
    if (!end && parser.fault == parser.end)
        return fail(error, "not JSON: it breaks off after %zu bytes", length);
    if (!end)
        return fail(error, "not JSON: unexpected character at byte %td", parser.fault - text);
    if (scan_space(&parser, end) != parser.end)
        return fail(error, "not one JSON value: more follows at byte %td", end - text);
    *root = (Json){start, (size_t)(end - start), index && index->count ? index->spans : NULL};
    return true;
}
