/* Numbers and users' text, made fit for messages, logs and terminals. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returned by value, so that `time_format(t).text` can stand in an argument list. */
typedef struct {
    char text[40];
} ShortText;

ShortText integer_format(gint64 number);

/* Valid UTF-8 without control or direction characters, cut to `limit` bytes with "...". Caller frees. */
char *text_printable(const char *text, size_t limit);

/* The candidate that `text` most likely misspells, or NULL when none is close. */
const char *text_nearest(const char *text, const char *const *candidates);

/* Whether a Kubernetes object of the kinds that we use can have this name. */
bool text_is_object_name(const char *text);

char *text_without_trailing_slashes(const char *url); /* the caller frees it */

char *text_from_base64(const char *encoded); /* the caller frees it */

bool text_matches_any(const char *text, const char *const *globs);

/* For a GTree whose keys are texts. */
int text_compare(const void *a, const void *b, void *unused);

/* In a function like printf, declares `text` as its formatted arguments. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable */
#define FORMAT_ARGUMENTS(text, format)                                                                                 \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_autofree char *text = g_strdup_vprintf(format, arguments);                                                       \
    va_end(arguments)
/* NOLINTEND(bugprone-macro-parentheses) */
