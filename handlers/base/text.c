#include "handlers/base/text.h"

#include <string.h>

#define MAX_COMPARED 64 /* longer text is no typo, and the distance is quadratic */
#define MAX_OBJECT_NAME 253

ShortText integer_format(gint64 number) {
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%" G_GINT64_FORMAT, number);
    return out;
}

static void append_printable(GString *out, gunichar character) {
    if (character >= ' ' && character <= '~')
        g_string_append_c(out, (char)character);
    else if (g_unichar_isprint(character) && character != 0x2028 && character != 0x2029)
        g_string_append_unichar(out, character);
    else if (character == '\n')
        g_string_append(out, "\\n");
    else
        g_string_append_printf(out, "\\u%04x", character);
}

char *text_printable(const char *text, size_t limit) {
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, limit + 4));
    GString *out = g_string_new(NULL);
    size_t fits = 0;
    for (const char *at = valid; *at && out->len <= limit; at = g_utf8_next_char(at)) {
        append_printable(out, g_utf8_get_char(at));
        if (out->len + strlen("...") <= limit)
            fits = out->len;
    }
    if (out->len > limit)
        g_string_append(g_string_truncate(out, fits), "...");
    return g_string_free(out, FALSE);
}

/* Levenshtein's distance, blind to case. */
static size_t edit_distance(const char *a, const char *b) {
    size_t row[MAX_COMPARED + 1], width = strlen(b);
    if (width > MAX_COMPARED || strlen(a) > MAX_COMPARED)
        return G_MAXSIZE;
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

const char *text_nearest(const char *text, const char *const *candidates) {
    const char *nearest = NULL;
    size_t best = G_MAXSIZE;
    for (; *candidates; candidates++) {
        size_t distance = edit_distance(text, *candidates);
        if (distance < best && distance <= (strlen(*candidates) + 1) / 2) {
            best = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}

bool text_is_object_name(const char *text) {
    size_t length = strlen(text);
    return length <= MAX_OBJECT_NAME && g_ascii_isalnum(*text) &&
           strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.") == length;
}

char *text_from_base64(const char *encoded) {
    gsize length = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded, &length);
    return g_strndup((const char *)decoded, length);
}

bool text_matches_any(const char *text, const char *const *globs) {
    for (; *globs; globs++)
        if (g_pattern_match_simple(*globs, text))
            return true;
    return false;
}

int text_compare(const void *a, const void *b, G_GNUC_UNUSED void *unused) { return g_strcmp0(a, b); }

char *text_without_trailing_slashes(const char *url) {
    size_t length = strlen(url);
    while (length && url[length - 1] == '/')
        length--;
    return g_strndup(url, length);
}
