/* `mcm-keeper check`: whether all that mcm-keeper needs in one namespace is working, or in all. */
#include "handlers/diagnosis/nodes.h"
#include "server/base/steady_time.h"
#include "server/cli/commands.h"
#include "server/cli/status_output.h"
#include "server/webhook/probe.h"

#define EXPIRY_MARGIN (7 * DAY) /* as in the alert */
#define RESTS "the shoot is hibernated or leaving"

typedef enum { PASS, FAIL, SKIP } Result;

typedef struct {
    CliContext *context;
    const char *namespace; /* this and the next three are of the one that is being checked */
    const Instance *instance;
    bool is_alive, has_failed;
    guint failed_namespaces;
    Table table;
    cJSON *results;
} Checks;

G_GNUC_PRINTF(4, 5) static void tell(Checks *checks, const char *name, Result result, const char *format, ...) {
    static const char *const words[] = {[PASS] = "pass", [FAIL] = "fail", [SKIP] = "skip"};
    FORMAT_ARGUMENTS(detail, format);
    checks->has_failed |= result == FAIL;
    const CliContext *context = checks->context;
    if (*context->namespace || result == FAIL || output_is_wide(context->options))
        status_add_cells(&checks->table, context, KEYS(checks->namespace, name, words[result], detail));
    cJSON *row = cJSON_CreateObject();
    output_set_text(row, "namespace", *context->namespace ? NULL : checks->namespace);
    output_set_text(row, "name", name);
    output_set_text(row, "result", words[result]);
    output_set_text(row, "detail", detail);
    cJSON_AddItemToArray(checks->results, row);
}

/* What we may not ask is no fault of the instance's. */
static void tell_error(Checks *checks, const char *name, const GError *error) {
    tell(checks, name, kube_error_is_refusal(error) ? SKIP : FAIL, "%s", error->message);
}

static void check_crds(Checks *checks) {
    const CliContext *context = checks->context;
    const Kind kinds[] = {KIND_MACHINE, KIND_MACHINE_CLASS};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Object) none = NULL;
        if (!kube_get(context->clusters->control, QUERY(kinds[i], context->namespace, PROBE_NAME), &none, &error)) {
            tell_error(checks, "crds", error);
            return;
        }
    }
    tell(checks, "crds", PASS, "Machines and MachineClasses are served");
}

static void check_instance(Checks *checks) {
    const Instance *instance = checks->instance;
    if (!instance->lease) {
        bool is_hidden = checks->context->warnings.has_warning;
        tell(checks, "instance", is_hidden ? SKIP : FAIL, "no Lease " KEEPER_NAME " that serves this namespace %s",
             is_hidden ? "can be seen" : "exists; is mcm-keeper installed, and does it run with --leader-elect?");
        tell(checks, "leader", SKIP, "no instance is known");
        return;
    }
    g_autofree char *version = json_excerpt(json_get(instance->description, "version"));
    Json commit = json_get(instance->description, "commit");
    g_autofree char *built_from = commit.start ? json_excerpt(commit) : g_strdup("unknown");
    if (instance->health.is_unserved) /* among all of a seed, somebody has meant it so */
        tell(checks, "instance", *checks->context->namespace ? FAIL : SKIP, "the one in %s " LEAVES_IT_ALONE,
             instance->lease->meta.namespace);
    else
        tell(checks, "instance", PASS, "version %s (commit %s) in namespace %s, in %s mode", version, built_from,
             instance->lease->meta.namespace, mode_name(instance->mode));
    if (instance->liveness->fault)
        tell_error(checks, "leader", instance->liveness->fault);
    else if (mcm_liveness_state(instance->liveness) == MCM_ALIVE)
        tell(checks, "leader", PASS, "%s is renewing the Lease", instance->liveness->lease->holder);
    else
        tell(checks, "leader", FAIL, "no replica is renewing Lease %s/" KEEPER_NAME, instance->lease->meta.namespace);
}

static bool is_another_cluster(const Checks *checks, GPtrArray *nodes) {
    const CliContext *context = checks->context;
    g_autoptr(GPtrArray) machines = kube_list(context->clusters->control, QUERY(KIND_MACHINE, checks->namespace), NULL);
    return nodes_are_of_another_cluster(nodes, machines, steady_time_now());
}

/* Returns one of the Nodes, or NULL. */
static Node *check_target(Checks *checks, KubeClient *target) {
    const Health *health = &checks->instance->health;
    bool instance_tells = checks->is_alive && health->target != TARGET_IS_NONE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nodes = target ? kube_list(target, QUERY(KIND_NODE), &error) : NULL;
    if (nodes && is_another_cluster(checks, nodes)) {
        tell(checks, "target", FAIL, "%s " NONE_OF_THEIR_NODES, target->config->server);
        return NULL;
    }
    if (instance_tells && (health->is_resting || health->is_unserved))
        tell(checks, "target", SKIP, "%s", health->is_resting ? RESTS : "the namespace is not served");
    else if (instance_tells && !health->watches_nodes)
        tell(checks, "target", FAIL, "the leader cannot watch the Nodes; WatchFailed in its log says why");
    else if (instance_tells && health->is_refused)
        tell(checks, "target", FAIL, "the leader may not patch a Node; ProbeFailed in its log says why");
    else if (error && !(instance_tells && kube_error_is_refusal(error)))
        tell_error(checks, "target", error);
    else if (instance_tells || target)
        tell(checks, "target", PASS, "%s the Nodes",
             instance_tells ? "the leader is watching" : "this command can list");
    else
        tell(checks, "target", SKIP, "%s",
             health->target == TARGET_IS_NONE ? "there is none" : "only a leader could tell");
    return nodes && nodes->len ? object_ref(nodes->pdata[0]) : NULL;
}

/* `name` is the check's and the flag's. */
static void check_lease(Checks *checks, const char *name, McmLiveness *mcm) {
    if (!mcm)
        tell(checks, name, SKIP, "--%s=none assumes that MCM is alive", name);
    else if (checks->instance->health.is_resting)
        tell(checks, name, SKIP, RESTS);
    else if (mcm->fault)
        tell_error(checks, name, mcm->fault);
    else if (mcm_liveness_state(mcm) == MCM_ALIVE)
        tell(checks, name, PASS, "MCM is renewing Lease %s", mcm->name);
    else if (mcm->lease)
        tell(checks, name, FAIL, "Lease %s is not being renewed", mcm->name);
    else
        tell(checks, name, FAIL, "Lease %s does not exist; if MCM's has another name, set --%s", mcm->name, name);
}

static void check_pools(Checks *checks) {
    if (!checks->is_alive)
        tell(checks, "pools", SKIP, "only a leader could tell");
    else if (checks->instance->health.lacks_pools)
        tell(checks, "pools", FAIL, "the leader " CANNOT_WATCH_POOLS);
    else
        tell(checks, "pools", PASS, "the leader is watching MachineSets and MachineDeployments");
}

/* Our own certificates are renewed with a third of their life left. */
static void check_certificate(Checks *checks) {
    Validity validity = checks->instance->health.certificate;
    gint64 left = validity.not_after - steady_time_now();
    bool is_short = left < MIN(EXPIRY_MARGIN, (validity.not_after - validity.not_before) / 4);
    if (!checks->is_alive)
        tell(checks, "certificate", SKIP, "only a leader could tell");
    else if (!validity.not_after)
        tell(checks, "certificate", FAIL, "the leader has none; RotationFailed in its log says why");
    else if (x509_is_not_valid_yet(validity, steady_time_now()))
        tell(checks, "certificate", FAIL, "it is not valid before %s; look at the clock of whoever issued it",
             time_format(validity.not_before).text);
    else
        tell(checks, "certificate", is_short ? FAIL : PASS, "it %s at %s%s", left > 0 ? "expires" : "expired",
             time_format(validity.not_after).text, is_short ? ", and has not been renewed" : "");
}

/* Where we cannot try ourselves, the leader's last probe counts. */
static void tell_webhook(Checks *checks, Webhook webhook, Reach reach, const GError *error, const char *untried) {
    const char *name = WEBHOOK_NAMES[webhook];
    Reach told = checks->is_alive ? checks->instance->health.reach[webhook] : REACH_UNTRIED;
    const char *whose = reach == REACH_UNTRIED ? "the leader's last dry run" : "a dry run";
    if (reach == REACH_UNTRIED)
        reach = told;
    if (reach == REACH_YES)
        tell(checks, name, PASS, "%s reached it", whose);
    else if (reach == REACH_NO)
        tell(checks, name, FAIL, "%s did not reach it; check its configuration, its caBundle and the route to it",
             whose);
    else if (error)
        tell_error(checks, name, error);
    else
        tell(checks, name, SKIP, "%s", untried);
}

static void check_webhooks(Checks *checks, KubeClient *target, const Node *node) {
    const CliContext *context = checks->context;
    const Instance *instance = checks->instance;
    Reach reach[WEBHOOK_COUNT] = {0};
    g_autoptr(GError) in_control = NULL, in_target = NULL;
    output_progress("Sending a dry run through each webhook");
    probe_control(context->clusters->control, checks->namespace, &instance->policy, reach, &in_control);
    if (node)
        probe_target(target, node, &instance->policy, reach, &in_target);
    output_progress(NULL);
    const char *untried =
        target ? "there is no Node to try it on" : "no target cluster is known; --target-kubeconfig names one";
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        tell_webhook(checks, webhook, reach[webhook], webhook < WEBHOOK_CORDONS ? in_control : in_target, untried);
}

static void check_namespace(Checks *checks, const char *namespace) {
    CliContext *context = checks->context;
    const Instance *instance = checks->instance = cli_context_instance(context, namespace);
    checks->namespace = namespace;
    checks->is_alive = instance->lease && mcm_liveness_state(instance->liveness) == MCM_ALIVE;
    if (*context->namespace) /* for all of them, finding the namespaces has shown that */
        check_crds(checks);
    check_instance(checks);
    if (!*context->namespace && instance->health.is_unserved)
        return;
    KubeClient *target =
        !*context->namespace && instance->health.is_resting ? NULL : cli_context_target(context, namespace).client;
    g_autoptr(Node) node = check_target(checks, target);
    check_pools(checks);
    check_lease(checks, "mcm-lease", cli_context_mcm(context, instance, namespace));
    check_lease(checks, "mcm-manager-lease", cli_context_manager(context, instance, namespace));
    check_certificate(checks);
    check_webhooks(checks, target, node);
}

static void add_namespace(void *namespaces, void *view) {
    g_autoptr(Object) object = view;
    g_tree_insert(namespaces, g_strdup(object->namespace), NULL);
}

/* Those that have a class or a Machine, or an instance of their own. */
static bool find_namespaces(CliContext *context, GTree *namespaces, GError **error) {
    if (*context->namespace) {
        g_tree_insert(namespaces, g_strdup(context->namespace), NULL);
        return cli_context_check_namespace(context, error);
    }
    EACH (const Instance, instance, context->instances) {
        g_autofree char *own = json_excerpt(json_get(instance->description, "namespace"));
        if (text_is_object_name(own))
            g_tree_insert(namespaces, g_steal_pointer(&own), NULL);
    }
    KubeClient *control = context->clusters->control;
    return kube_list_each(control, QUERY(KIND_MACHINE_CLASS, .parse = object_parse), add_namespace, namespaces, NULL,
                          error) &&
           kube_list_each(control, QUERY(KIND_MACHINE, .parse = object_parse), add_namespace, namespaces, NULL,
                          error) &&
           (g_tree_nnodes(namespaces) || fail(error, "no namespace has a MachineClass, a Machine or an mcm-keeper"));
}

static gboolean expect(void *namespace, G_GNUC_UNUSED void *unused, void *context) {
    cli_context_expect(context, namespace, true);
    return false;
}

static gboolean check_and_count(void *namespace, G_GNUC_UNUSED void *unused, void *data) {
    Checks *checks = data;
    checks->has_failed = false;
    check_namespace(checks, namespace);
    checks->failed_namespaces += checks->has_failed;
    return false;
}

static void print_table(Checks *checks, int namespaces) {
    const CliContext *context = checks->context;
    bool has_rows = checks->table.rows && checks->table.rows->len > !context->options->no_headers;
    if (has_rows)
        table_print(&checks->table);
    if (!*context->namespace && !context->options->no_headers)
        printf("%s%u of %d namespaces %s a check that fails.\n", has_rows ? "\n" : "", checks->failed_namespaces,
               namespaces, checks->failed_namespaces == 1 ? "has" : "have");
}

Outcome check_run(const Options *options, GError **error) {
    g_auto(CliContext) context = {0};
    g_autoptr(GTree) namespaces = g_tree_new_full(text_compare, NULL, g_free, NULL);
    if (!cli_context_open(&context, options, error) || !cli_context_find_instances(&context, error) ||
        !find_namespaces(&context, namespaces, error))
        return OUTCOME_FAILED;
    g_tree_foreach(namespaces, expect, &context);
    cli_context_wait(&context);
    g_autoptr(cJSON) out = cJSON_CreateObject();
    Checks checks = {.context = &context, .results = cJSON_AddArrayToObject(out, "checks")};
    if (!options->no_headers)
        status_add_cells(&checks.table, &context, KEYS("NAMESPACE", "CHECK", "RESULT", "DETAIL"));
    g_tree_foreach(namespaces, check_and_count, &checks);
    if (output_is_data(options))
        cli_context_print_data(&context, out);
    else
        print_table(&checks, g_tree_nnodes(namespaces));
    table_clear(&checks.table);
    warnings_print(&context.warnings, NULL);
    return checks.failed_namespaces ? OUTCOME_FAILED : OUTCOME_DONE;
}
