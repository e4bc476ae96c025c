/* `make simulate`: runs episodes, each in a process of its own, until they have had enough faults. */
#include "tests/simulation/episode.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/scenarios.h"
#include "tests/simulation/trace.h"

#include <cJSON.h>
#include <curl/curl.h>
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

/* The process of one episode. It is in shared memory. */
typedef struct {
    pid_t child; /* 0 while the place is free */
    int seed;
    gint64 tallies[TALLY_COUNT];
} Job;

static void job_start(Job *job, int seed) {
    *job = (Job){.seed = seed};
    fflush(stdout);
    pid_t child = fork();
    g_assert_cmpint(child, >=, 0);
    if (child) {
        job->child = child;
        return;
    }
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
    episode_run((guint32)seed);
    if (__lsan_do_recoverable_leak_check())
        invariants_fail(NULL, "memory has leaked");
    for (Tallied tally = 0; tally < TALLY_COUNT; tally++)
        job->tallies[tally] = tallies[tally];
    fflush(stdout);
    _exit(0);
}

static Job *job_find(Job *jobs, pid_t child) {
    while (jobs->child != child)
        jobs++;
    return jobs;
}

/* Waits for any episode to end, and returns whether it has passed. */
static bool job_await(Job *jobs, gint64 *totals) {
    int status = -1;
    Job *job = job_find(jobs, wait(&status));
    job->child = 0;
    for (Tallied tally = 0; tally < TALLY_COUNT; tally++)
        totals[tally] += job->tallies[tally];
    if (status)
        printf("Seed %d fails. For all its steps: make simulate SEED=%d FAULTS=1 ARGS=--verbose\n", job->seed,
               job->seed);
    return !status;
}

static gint64 count_faults(const gint64 *totals) {
    gint64 faults = 0;
    for (Tallied tally = 0; tally < FIRST_OUTCOME; tally++)
        faults += totals[tally];
    return faults;
}

int main(int count, char **arguments) {
    int first = 1, wanted = 1, most_jobs = 1;
    gboolean is_verbose = FALSE, keeps_going = FALSE;
    g_autofree char *scenario = NULL;
    const GOptionEntry entries[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &first, "Of the first episode; the next ones count on (1)", "N"},
        {"faults", 0, 0, G_OPTION_ARG_INT, &wanted, "Start episodes until there have been so many (1)", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &most_jobs, "Run so many episodes at once (1)", "N"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &keeps_going, "Go on after an episode has failed", NULL},
        {"verbose", 0, 0, G_OPTION_ARG_NONE, &is_verbose, "Print all steps", NULL},
        {"scenario", 0, 0, G_OPTION_ARG_STRING, &scenario, "Run this one of scenarios.c instead", "NAME"},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &count, &arguments, NULL) || count > 1 || most_jobs < 1) {
        fputs("usage: simulate [--seed=N] [--faults=N] [--jobs=N] [--keep-going] [--verbose] [--scenario=NAME]\n",
              stderr);
        return 2;
    }
    trace_is_verbose = is_verbose;
    cJSON_InitHooks(&(cJSON_Hooks){g_malloc, g_free});
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (scenario)
        return scenario_run(scenario) && puts("The scenario holds.") ? 0 : 2;
    Job *jobs = mmap(NULL, sizeof(Job) * (size_t)most_jobs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    gint64 totals[TALLY_COUNT] = {0};
    int seed = first, failures = 0;
    for (int running = 0;; running--) {
        for (; running < most_jobs && count_faults(totals) + running < wanted && (!failures || keeps_going); running++)
            job_start(job_find(jobs, 0), seed++);
        if (!running)
            break;
        failures += !job_await(jobs, totals);
    }
    if (failures)
        return 1;
    for (Tallied tally = 0; tally < TALLY_COUNT; tally++)
        printf("%s%10" G_GINT64_FORMAT " %s\n", tally == FIRST_OUTCOME ? "\n" : "", totals[tally],
               (const char *[]){TALLIES(TALLY_NAME)}[tally]);
    printf("\nSeeds %d to %d hold under %" G_GINT64_FORMAT " faults.\n", first, seed - 1, count_faults(totals));
    return 0;
}
