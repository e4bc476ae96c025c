#include "server/base/metrics.h"

#include "server/base/sync.h"

#include <sys/resource.h>
#include <unistd.h>

// clang-format off
static const struct Family {
    const char *name, *type, *labels[3], *help;
} families[METRIC_COUNT] = {
    [METRIC_BUILD_INFO] = {"build_info", "gauge", {"version", "commit", "mode"}, "Always 1."},
    [METRIC_ADMISSION_REQUESTS] = {"admission_requests_total", "counter", {"route", "kind", "verdict"},
        "Reviews answered."},
    [METRIC_ADMISSION_DURATION] = {"admission_duration_seconds", "histogram", {"route"},
        "Time from a review's headers to its answer."},
    [METRIC_KEPT_CORDONS] = {"kept_cordons_total", "counter", {NULL}, "Uncordons by MCM that were undone."},
    [METRIC_ENQUEUES] = {"enqueues_total", "counter", {"controller", "reason"}, "Work enqueued."},
    [METRIC_QUEUE_DEPTH] = {"queue_depth", "gauge", {NULL}, "Keys that wait for a worker."},
    [METRIC_RETRIES] = {"retries_total", "counter", {"controller"},
        "Reconciles that are repeated after a conflict or a failure."},
    [METRIC_RECONCILES] = {"reconciles_total", "counter", {"controller", "result"}, "Reconciles finished."},
    [METRIC_ACTIONS] = {"actions_total", "counter", {"shoot_namespace", "reason"}, "Steps carried out."},
    [METRIC_API_REQUESTS] = {"api_requests_total", "counter", {"cluster", "method", "code"},
        "Requests to an API server; code 0 is no answer."},
    [METRIC_WATCH_UP] = {"watch_up", "gauge", {"watch"}, "Whether a cache is being kept current."},
    [METRIC_ORPHANS] = {"orphans", "gauge", {"shoot_namespace", "reason"},
        "Deleting Machines whose class is gone, as the leader sees them."},
    [METRIC_ORPHAN_AGE] = {"orphan_oldest_age_seconds", "gauge", {"shoot_namespace", "reason"},
        "Time since the oldest such Machine was deleted."},
    [METRIC_RELEASE_RECORDS] = {"release_records", "gauge", {"shoot_namespace"},
        "Machines that are gone, and whose VM may still be running."},
    [METRIC_STUCK_MACHINES] = {"stuck_machines", "gauge", {"shoot_namespace", "reason"},
        "Machines that do not move on by themselves, as the leader sees them."},
    [METRIC_STUCK_POOLS] = {"stuck_pools", "gauge", {"shoot_namespace", "reason"},
        "Pools that need attention, as the leader sees them."},
    [METRIC_INVALID_PRESERVE_VALUES] = {"invalid_preserve_values", "gauge", {"shoot_namespace"},
        "Machines that have, or whose Node has, a preserve value that MCM ignores."},
    [METRIC_WEBHOOK_REACHABLE] = {"webhook_reachable", "gauge", {"shoot_namespace", "webhook"},
        "Whether the leader's last dry run passed through the webhook."},
    [METRIC_SHOOT_INFO] = {"shoot_info", "gauge", {"shoot_namespace", "mode", "state"},
        "1 for each shoot of a seed that is served."},
    [METRIC_SHOOT_WATCH_UP] = {"shoot_watch_up", "gauge", {"shoot_namespace"},
        "Whether the leader watches the Nodes of a shoot that is awake."},
    [METRIC_LEADER] = {"leader", "gauge", {NULL}, "Whether this replica reconciles."},
    [METRIC_CERTIFICATE_EXPIRY] = {"certificate_expiry_timestamp_seconds", "gauge", {NULL},
        "When the serving certificate expires."},
    [METRIC_PROCESS_MEMORY] = {"process_resident_memory_bytes", "gauge", {NULL}, "Resident memory."},
    [METRIC_PROCESS_CPU] = {"process_cpu_seconds_total", "counter", {NULL}, "User and system CPU time."},
};
// clang-format on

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

void metrics_add_for_shoot(Metric metric, Labels labels, double amount) {
    HOLD(&lock);
    increase(find(metric, &labels), amount);
}

void metrics_drop_shoot(Metric metric, const char *namespace) {
    HOLD(&lock);
    for (Series *_Atomic *link = &series[metric]; *link;) {
        Series *one = *link;
        if (namespace && !g_str_equal(one->labels[0], namespace)) {
            link = &one->next;
            continue;
        }
        *link = one->next;
        for (size_t i = 0; i < G_N_ELEMENTS(one->labels); i++)
            g_free(one->labels[i]);
        g_free(one);
    }
}

void metrics_drop(Metric gauge) { metrics_drop_shoot(gauge, NULL); }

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
