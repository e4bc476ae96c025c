/* Every flag: its name, its form, its default and its help. */
#pragma once

#include "server/options.h"

typedef enum {
    FLAG_TEXT,
    FLAG_NAME,     /* of a Kubernetes object */
    FLAG_CHOICE,   /* one of the words in `form` */
    FLAG_LIST,     /* comma-separated */
    FLAG_REPEATED, /* given several times; the default is comma-separated */
    FLAG_BOOLEAN,
    FLAG_PORT,
    FLAG_COUNT,
    FLAG_LIMIT, /* a count, or none */
    FLAG_RATE,
    FLAG_DURATION,
} FlagType;

typedef struct {
    const char *name;
    char letter;
    unsigned commands;
    FlagType type;
    size_t offset; /* in Options */
    const char *form, *fallback, *help;
} Flag;

extern const Flag flags[]; /* ends with a NULL name */

/* Converts one value of the flag into `options`, which borrows `text`. */
bool flag_store(const Flag *flag, const char *text, Options *options, GError **error);

/* The first comes before any flag_store. The second comes last: a repeated flag replaces its default. */
void flags_set_defaults(Options *options);
void flags_complete_lists(Options *options);

void flags_print_help(Command command);
