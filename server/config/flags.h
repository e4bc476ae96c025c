/* Every flag: its name, its form, its default and its help. */
#pragma once

#include "server/config/options.h"

typedef enum {
    FLAG_TEXT,
    FLAG_NAME,     /* of a Kubernetes object */
    FLAG_CHOICE,   /* one of the words in `form` */
    FLAG_LIST,     /* comma-separated */
    FLAG_REPEATED, /* given several times; the default is comma-separated */
    FLAG_BOOLEAN,
    FLAG_REASON,
    FLAG_PORT,
    FLAG_COUNT,
    FLAG_SERIAL, /* a number from 1 */
    FLAG_LIMIT,  /* a count, or none */
    FLAG_RATE,
    FLAG_DURATION,
    FLAG_TIMEOUT, /* a duration, or whole seconds */
} FlagType;

/* Beside the bits of Command: the instance publishes this flag, and the plugin's commands take it from there. */
#define FOLLOWED (1U << 16)

typedef struct Flag {
    const char *name;
    char letter;
    unsigned uses; /* the commands whose help shows it */
    FlagType type;
    size_t offset; /* in Options */
    const char *form, *fallback, *help;
} Flag;

extern const Flag flags[]; /* ends with a NULL name */

/* The flag that an argument such as --name, --name=x, -n or -nx starts with, or NULL. `rest` is what follows it. */
const Flag *flag_find(const char *argument, const char **rest);
const Flag *flag_named(const char *name);
const Flag *flag_of_letter(char letter);

bool flag_is_accepted(const Flag *flag, Command command);
bool flag_is_given(const Flag *flag, const Options *options);

/* Converts one value of the flag into `options`, which borrows `text`. */
bool flag_store(const Flag *flag, const char *text, Options *options, GError **error);

/* The first comes before any flag_store. The second comes last: a repeated flag replaces its default. */
void flags_set_defaults(Options *options);
void flags_complete_lists(Options *options);

/* Lets the next values of a repeated flag replace those that it has. */
void flag_empty(const Flag *flag, Options *options);
