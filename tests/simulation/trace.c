#include "tests/simulation/trace.h"

#include "tests/simulation/clock.h"

#include <stdio.h>

typedef struct {
    gint64 time;
    bool concerns_all;
    char *text;
} Step;

gint64 tallies[TALLY_COUNT];
bool trace_is_verbose;
static GQueue steps;

static void print(const Step *step) { printf("%s %s\n", time_format_micro(step->time).text + 11, step->text); }

G_GNUC_PRINTF(2, 0) static void note(bool concerns_all, const char *format, va_list arguments) {
    Step step = {clock_wall(), concerns_all, g_strdup_vprintf(format, arguments)};
    if (trace_is_verbose) {
        print(&step);
        g_free(step.text);
    } else {
        g_queue_push_tail(&steps, g_memdup2(&step, sizeof step));
    }
}

void trace_event(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(true, format, arguments);
    va_end(arguments);
}

void trace_detail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(false, format, arguments);
    va_end(arguments);
}

void trace_print(const char *const *names) {
    for (const GList *link = steps.head; link; link = link->next) {
        const Step *step = link->data;
        bool is_shown = step->concerns_all;
        for (const char *const *name = names; *name; name++)
            is_shown |= strstr(step->text, *name) != NULL;
        if (is_shown)
            print(step);
    }
}
