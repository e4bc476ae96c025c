/* `make simulate`: runs episodes, each in a process of its own, until they have had enough faults. */
#include "tests/simulation/episode.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/journal.h"
#include "tests/simulation/scenarios.h"

#include <cJSON.h>
#include <curl/curl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#else
#define __lsan_do_recoverable_leak_check() 0 /* NOLINT(bugprone-reserved-identifier) */
#endif

#define MAX_CPU_SECONDS 600 /* a thread that spins never lets virtual time pass */
#define TALLY_NAME(id, name) name,

/* Its threads take turns, which is quickest on one CPU. */
static void confine(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
}

static bool passes(guint32 seed, gint64 *totals) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        confine();
        episode_run(seed);
        if (__lsan_do_recoverable_leak_check())
            invariants_fail(NULL, "memory has leaked");
        for (Tallied tally = 0; tally < TALLY_COUNT; tally++)
            totals[tally] += tallies[tally];
        fflush(stdout);
        _exit(0);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static gint64 count_faults(const gint64 *totals) {
    gint64 faults = 0;
    for (Tallied tally = 0; tally < FIRST_OUTCOME; tally++)
        faults += totals[tally];
    return faults;
}

int main(int count, char **arguments) {
    int first = 1, wanted = 1;
    gboolean is_verbose = FALSE;
    g_autofree char *scenario = NULL;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &first, "Of the first episode; the next ones count on (1)", "N"},
        {"faults", 0, 0, G_OPTION_ARG_INT, &wanted, "Start episodes until there have been so many (1)", "N"},
        {"verbose", 0, 0, G_OPTION_ARG_NONE, &is_verbose, "Print all steps", NULL},
        {"scenario", 0, 0, G_OPTION_ARG_STRING, &scenario, "Run this one of scenarios.c instead", "NAME"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &count, &arguments, NULL) || count > 1) {
        fputs("usage: simulate [--seed=N] [--faults=N] [--verbose] [--scenario=NAME]\n", stderr);
        return 2;
    }
    journal_is_verbose = is_verbose;
    cJSON_InitHooks(&(cJSON_Hooks){g_malloc, g_free});
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (scenario)
        return scenario_run(scenario) && puts("The scenario holds.") ? 0 : 2;
    gint64 *totals = mmap(NULL, sizeof tallies, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int seed = first;
    for (; count_faults(totals) < wanted; seed++)
        if (!passes((guint32)seed, totals)) {
            printf("Seed %d fails. For all its steps: make simulate SEED=%d FAULTS=1 ARGS=--verbose\n", seed, seed);
            return 1;
        }
    for (Tallied tally = 0; tally < TALLY_COUNT; tally++)
        printf("%s%10" G_GINT64_FORMAT " %s\n", tally == FIRST_OUTCOME ? "\n" : "", totals[tally],
               (const char *[]){TALLIES(TALLY_NAME)}[tally]);
    printf("\nSeeds %d to %d hold under %" G_GINT64_FORMAT " faults.\n", first, seed - 1, count_faults(totals));
    return 0;
}
