#include "tests/simulation/replicas.h"

#include "handlers/admission/admission.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/controllers/seed/controller.h"
#include "server/manager.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/network.h"
#include "tests/simulation/trace.h"

/* One that crashes is left as it is, and kept, so that its memory does not count as leaked. */
typedef struct {
    Process process;
    Clusters clusters;
    Caches caches;
    Manager *manager;
} Replica;

static Options options;
static GPtrArray *running, *crashed;

Reviews reviews;

Seed *make_seed(Loop *loop, Watcher *watcher, const Options *given) __asm__("__wrap_seed_new");
Seed *really_make_seed(Loop *loop, Watcher *watcher, const Options *given) __asm__("__real_seed_new");

int make_key(unsigned char *bytes, int count) __asm__("__wrap_RAND_bytes");

/* A record's signature can show in the trace, so the key has to be the same in each run, and yet new each time. */
int make_key(unsigned char *bytes, int count) {
    static unsigned char serial;
    serial++;
    for (int i = 0; i < count; i++)
        bytes[i] = serial;
    return 1;
}

/* In place of the controller of certificates, which the model has no use for. */
Seed *make_seed(Loop *loop, Watcher *watcher, const Options *given) {
    Seed *seed = really_make_seed(loop, watcher, given);
    seed_set_certificates(seed, "uid", "bundle");
    return seed;
}

G_GNUC_NORETURN static void *tick(void *manager) {
    for (;;) {
        clock_sleep(SECOND);
        manager_tick(manager);
    }
}

static void run_manager(void *data) {
    static KubeConfig control_config = {.server = CONTROL_SERVER}, target_config = {.server = TARGET_SERVER};
    Replica *replica = data;
    Clusters *clusters = &replica->clusters;
    Policy *policy = &clusters->policy;
    RateLimit limit = rate_limit_new(options.qps, options.burst);
    *clusters = (Clusters){options.policy, kube_client_new("control", &control_config, policy, limit, NULL),
                           .control_config = &control_config};
    if (!policy->seed)
        clusters->target = kube_client_new("target", &target_config, policy, limit, NULL);
    policy->namespace = policy->seed ? "" : NAMESPACE;
    policy->own_namespace = policy->state_namespace = policy->record_namespace = NAMESPACE;
    replica->manager = manager_new(clusters, &replica->caches, &options, NULL);
    manager_start(replica->manager);
    if (policy->seed)
        thread_start("main", tick, replica->manager);
}

static void start_one(G_GNUC_UNUSED void *data) {
    Replica *replica = g_new0(Replica, 1);
    g_ptr_array_add(running, replica);
    trace_event("A replica starts");
    clock_run_as(&replica->process, run_manager, replica);
}

void replicas_start(int count, const char *flags) {
    g_autofree char *line = g_strconcat("serve --cert-secret=none ", flags, NULL);
    char **arguments = g_strsplit(line, " ", -1);
    g_assert_true(options_parse(&options, arguments, NULL));
    g_ptr_array_add(options.storage, arguments);
    options.cert_secret = NULL;
    log_configure((LogLevel)(LOG_ERROR + 1), false);
    running = g_ptr_array_new();
    crashed = g_ptr_array_new();
    for (int i = 0; i < count; i++)
        clock_after(dice_between(0, MINUTE), start_one, NULL);
}

Process *replicas_pick(void) { return dice_pick(running); }

char *replicas_scrape(void) {
    Routes routes = manager_routes(((Replica *)replicas_pick())->manager);
    routes.before_scrape(routes.data);
    return metrics_render();
}

void replicas_crash(Process *process) {
    if (!g_ptr_array_remove(running, process))
        return;
    process->is_dead = true;
    g_ptr_array_add(crashed, process);
    trace_event("A replica crashes");
    clock_after(dice_between(SECOND, dice_chance(0.1) ? 10 * MINUTE : 20 * SECOND), start_one, NULL);
}

static char *build_review(Collection collection, const cJSON *object, const cJSON *old, const Writer *writer) {
    static const char *const kinds[] = {[MACHINES] = "Machine", [CLASSES] = "MachineClass", [NODES] = "Node"};
    g_autoptr(cJSON) review =
        document_new("{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview','request':{'uid':'1','namespace':"
                     "'%s','kind':{'group':'%s','kind':'%s'},'operation':'%s','dryRun':%s,"
                     "'userInfo':{'username':'%s'},'options':{'fieldManager':'%s'}}}",
                     here->name, collection == NODES ? "" : MCM_GROUP, kinds[collection], old ? "UPDATE" : "CREATE",
                     writer->is_dry_run ? "true" : "false", writer->user, writer->manager);
    cJSON_AddItemReferenceToObject(at(review, "request"), "object", (cJSON *)object);
    cJSON_AddItemReferenceToObject(at(review, "request"), "oldObject", (cJSON *)old);
    return cJSON_PrintUnformatted(review);
}

/* Returns whether the replica enforces in this namespace. */
static bool judge(Replica *replica, const char *body, cJSON *object, const Writer *writer) {
    Review review;
    AdmissionContext context;
    g_auto(Verdict) verdict = {.allowance = G_MAXINT32};
    g_assert_true(review_parse(&review, body, strlen(body), NULL));
    caches_fill_admission_context(&replica->caches, &replica->clusters.policy, &context);
    if (options.policy.seed) { /* as in server/webhook/routes.c */
        g_autoptr(Shoot) shoot = registry_find(manager_routes(replica->manager).registry, here->name);
        if (!shoot)
            return false;
        context.observes = shoot_observes(shoot);
        context.own_user = review.kind == REVIEW_NODE ? NULL : context.own_user;
    }
    admission_mutate(&review, &context, &verdict);
    if (!reviews.skips_validation)
        admission_validate(&review, &context, &verdict);
    if (g_strcmp0(writer->manager, PROBE_NAME) == 0) {
        reviews.probes++;
        reviews.probed_at = clock_now();
    }
    tallies[TALLY_KEPT_CORDON] += verdict.kept_cordon;
    if (verdict.warnings && writer->warnings)
        rest_append(writer->warnings, verdict.warnings);
    g_autofree char *text = verdict.patch ? cJSON_PrintUnformatted(verdict.patch) : g_strdup("[]");
    g_autoptr(cJSON) patch = cJSON_Parse(text);
    if (verdict.denial || !document_apply(object, patch))
        invariants_fail(NULL, "a valid write to %s is rejected: %s", name_of(object),
                        verdict.denial ? verdict.denial : text);
    return !context.observes;
}

bool replicas_review(Collection collection, cJSON *object, const cJSON *old, const Writer *writer) {
    Replica *replica =
        collection == MACHINES || collection == CLASSES || collection == NODES ? dice_pick(running) : NULL;
    if (!replica || replica->process.frozen_until > clock_now())
        return false;
    if (dice_chance(control.fault_rate)) {
        tallies[TALLY_REVIEW_MISSED]++;
        trace_detail("A write to %s misses the webhook", name_of(object));
        return false;
    }
    g_autofree char *body = build_review(collection, object, old, writer);
    return judge(replica, body, object, writer);
}

G_GNUC_PRINTF(4, 5)
void log_to_trace(LogLevel level, const char *subject, const char *reason, const char *format,
                  ...) __asm__("__wrap_log_line");

void log_to_trace(LogLevel level, const char *subject, const char *reason, const char *format, ...) {
    if (g_str_equal(reason, "Enqueued"))
        invariants_note_enqueue();
    if (level == LOG_DEBUG)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    trace_detail("mcm-keeper: %s %s: %s", subject, reason, message);
    if (level == LOG_ERROR && g_str_equal(reason, "ReleaseRecorded"))
        accounts_note_logged_record(strrchr(subject, '/') + 1);
}
