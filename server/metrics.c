#include "server/metrics.h"

#include "server/sync.h"

#include <sys/resource.h>
#include <unistd.h>

static const struct Family {
    const char *name, *type, *help, *labels[3];
} families[METRIC_COUNT] = {
    [METRIC_BUILD_INFO] = {"build_info", "gauge", "Always 1.", {"version", "mode"}},
    [METRIC_ADMISSION_REQUESTS] = {"admission_requests_total",
                                   "counter",
                                   "Reviews answered.",
                                   {"route", "kind", "verdict"}},
    [METRIC_ADMISSION_DURATION] = {"admission_duration_seconds",
                                   "histogram",
                                   "Time from a review's headers to its answer.",
                                   {"route"}},
    [METRIC_KEPT_CORDONS] = {"kept_cordons_total", "counter", "Uncordons by MCM that were undone.", {NULL}},
    [METRIC_ENQUEUES] = {"enqueues_total", "counter", "Work enqueued.", {"controller", "reason"}},
    [METRIC_QUEUE_DEPTH] = {"queue_depth", "gauge", "Keys that wait for a worker.", {NULL}},
    [METRIC_RETRIES] = {"retries_total",
                        "counter",
                        "Reconciles that are repeated after a conflict or a failure.",
                        {"controller"}},
    [METRIC_RECONCILES] = {"reconciles_total", "counter", "Reconciles finished.", {"controller", "result"}},
    [METRIC_ACTIONS] = {"actions_total", "counter", "Steps carried out.", {"reason"}},
    [METRIC_API_REQUESTS] = {"api_requests_total",
                             "counter",
                             "Requests to an API server; code 0 is no answer.",
                             {"cluster", "method", "code"}},
    [METRIC_WATCH_UP] = {"watch_up", "gauge", "Whether a cache is being kept current.", {"watch"}},
    [METRIC_ORPHANS] = {"orphans",
                        "gauge",
                        "Deleting Machines whose class is gone, as the leader sees them.",
                        {"reason"}},
    [METRIC_ORPHAN_AGE] = {"orphan_oldest_age_seconds",
                           "gauge",
                           "Time since the oldest such Machine was deleted.",
                           {"reason"}},
    [METRIC_RELEASE_RECORDS] = {"release_records",
                                "gauge",
                                "Machines that are gone, and whose VM may still be running.",
                                {NULL}},
    [METRIC_STUCK_MACHINES] = {"stuck_machines",
                               "gauge",
                               "Machines that do not move on by themselves, as the leader sees them.",
                               {"shoot_namespace", "reason"}},
    [METRIC_INVALID_PRESERVE_VALUES] = {"invalid_preserve_values",
                                        "gauge",
                                        "Machines that have, or whose Node has, a preserve value that MCM ignores.",
                                        {"shoot_namespace"}},
    [METRIC_WEBHOOK_REACHABLE] = {"webhook_reachable",
                                  "gauge",
                                  "Whether the leader's last dry run passed through the webhook.",
                                  {"shoot_namespace", "webhook"}},
    [METRIC_SHOOT_INFO] = {"shoot_info",
                           "gauge",
                           "1 for each shoot of a seed that is served.",
                           {"shoot_namespace", "mode", "state"}},
    [METRIC_SHOOT_WATCH_UP] = {"shoot_watch_up",
                               "gauge",
                               "Whether the leader watches the Nodes of a shoot that is awake.",
                               {"shoot_namespace"}},
    [METRIC_LEADER] = {"leader", "gauge", "Whether this replica reconciles.", {NULL}},
    [METRIC_CERTIFICATE_EXPIRY] = {"certificate_expiry_timestamp_seconds",
                                   "gauge",
                                   "When the serving certificate expires.",
                                   {NULL}},
    [METRIC_PROCESS_MEMORY] = {"process_resident_memory_bytes", "gauge", "Resident memory.", {NULL}},
    [METRIC_PROCESS_CPU] = {"process_cpu_seconds_total", "counter", "User and system CPU time.", {NULL}},
};

static const double bounds[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 3};

typedef struct Series {
    struct Series *_Atomic next;
    char *labels[3];
    _Atomic double value; /* a histogram's sum */
    _Atomic guint64 buckets[G_N_ELEMENTS(bounds) + 1];
} Series;

static Lock lock = PTHREAD_MUTEX_INITIALIZER; /* held to change a list, or to walk one that may be dropped */
static Series *_Atomic series[METRIC_COUNT];

static Series *series_new(const Labels *labels) {
    Series *one = g_new0(Series, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(labels->values); i++)
        one->labels[i] = g_strdup(labels->values[i]);
    return one;
}

static bool has_labels(const Series *one, const Labels *labels) {
    return !g_strcmp0(one->labels[0], labels->values[0]) && !g_strcmp0(one->labels[1], labels->values[1]) &&
           !g_strcmp0(one->labels[2], labels->values[2]);
}

static Series *find(Metric metric, const Labels *labels) {
    Series *_Atomic *link = &series[metric];
    while (*link && !has_labels(*link, labels))
        link = &(*link)->next;
    if (!*link)
        *link = series_new(labels);
    return *link;
}

/* Takes the lock only for a new series. Hundreds of reviews would queue behind a holder that was preempted. */
static Series *find_lasting(Metric metric, const Labels *labels) {
    for (Series *one = series[metric]; one; one = one->next)
        if (has_labels(one, labels))
            return one;
    HOLD(&lock);
    return find(metric, labels);
}

static void increase(Series *one, double amount) {
    double old = one->value;
    while (!atomic_compare_exchange_weak(&one->value, &old, old + amount))
        continue;
}

void metrics_add(Metric counter, Labels labels, double amount) { increase(find_lasting(counter, &labels), amount); }

void metrics_set(Metric metric, Labels labels, double value) {
    HOLD(&lock);
    find(metric, &labels)->value = value;
}

void metrics_add_series(Metric metric, Labels labels, double value) {
    Series *one = series_new(&labels);
    HOLD(&lock);
    one->value = value;
    one->next = series[metric];
    series[metric] = one;
}

double metrics_get(Metric metric, Labels labels) {
    HOLD(&lock);
    return find(metric, &labels)->value;
}

void metrics_drop(Metric gauge) {
    HOLD(&lock);
    while (series[gauge]) {
        g_autofree Series *first = series[gauge];
        series[gauge] = first->next;
        for (size_t i = 0; i < G_N_ELEMENTS(first->labels); i++)
            g_free(first->labels[i]);
    }
}

void metrics_observe(Metric histogram, Labels labels, double seconds) {
    size_t bucket = 0;
    while (bucket < G_N_ELEMENTS(bounds) && seconds > bounds[bucket])
        bucket++;
    Series *found = find_lasting(histogram, &labels);
    increase(found, seconds);
    found->buckets[bucket]++;
}

static void render_sample(GString *out, const struct Family *family, const Series *one, const char *suffix,
                          const char *bound, double value) {
    g_string_append_printf(out, "mcm_keeper_%s%s", family->name, suffix);
    for (size_t i = 0; i < G_N_ELEMENTS(family->labels) && family->labels[i]; i++)
        g_string_append_printf(out, "%c%s=\"%s\"", i ? ',' : '{', family->labels[i], one->labels[i]);
    if (bound)
        g_string_append_printf(out, ",le=\"%s\"", bound);
    g_string_append_printf(out, "%s %.15g\n", family->labels[0] ? "}" : "", value);
}

static void render_histogram(GString *out, const struct Family *family, const Series *one) {
    guint64 count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(one->buckets); i++) {
        char bound[16] = "+Inf";
        if (i < G_N_ELEMENTS(bounds))
            g_snprintf(bound, sizeof bound, "%g", bounds[i]);
        count += one->buckets[i];
        render_sample(out, family, one, "_bucket", bound, (double)count);
    }
    render_sample(out, family, one, "_sum", NULL, one->value);
    render_sample(out, family, one, "_count", NULL, (double)count);
}

static void measure_process(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    metrics_set(METRIC_PROCESS_CPU, NO_LABELS,
                (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                    (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC);
    g_autofree char *statm = NULL;
    char *resident = NULL;
    if (g_file_get_contents("/proc/self/statm", &statm, NULL, NULL) && g_ascii_strtod(statm, &resident) > 0)
        metrics_set(METRIC_PROCESS_MEMORY, NO_LABELS, g_ascii_strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE));
}

char *metrics_render(void) {
    measure_process();
    GString *out = g_string_new(NULL);
    HOLD(&lock);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct Family *family = &families[metric];
        g_string_append_printf(out, "# HELP mcm_keeper_%s %s\n# TYPE mcm_keeper_%s %s\n", family->name, family->help,
                               family->name, family->type);
        for (const Series *one = series[metric]; one; one = one->next) {
            if (g_str_equal(family->type, "histogram"))
                render_histogram(out, family, one);
            else
                render_sample(out, family, one, "", NULL, one->value);
        }
    }
    return g_string_free(out, FALSE);
}
