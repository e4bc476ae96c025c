#include "server/config/flags.h"

#include "handlers/base/times.h"
#include "handlers/reason.h"
#include "server/config/commands.h"

#include <string.h>

#define SERVE COMMAND_SERVE
#define PLUGIN PLUGIN_COMMANDS
#define POLICY (SERVE | FOLLOWED)
#define LISTS (COMMAND_STATUS | COMMAND_CHECK | COMMAND_RECORDS | COMMAND_LOG)
#define SELECTING (COMMAND_STATUS | BULK_COMMANDS)
#define MAX_COUNT 1000000
#define AT(field) offsetof(Options, field)

// clang-format off
const Flag flags[] = {
    {"control-kubeconfig", 0, SERVE, FLAG_TEXT, AT(control_kubeconfig), "FILE", NULL,
     "Cluster of the Machines (default: in-cluster, $KUBECONFIG or ~/.kube/config)"},
    {"kubeconfig", 0, PLUGIN, FLAG_TEXT, AT(control_kubeconfig), "FILE", NULL,
     "Cluster of the Machines (default: $KUBECONFIG or ~/.kube/config)"},
    {"context", 0, PLUGIN, FLAG_TEXT, AT(overrides.context), "NAME", NULL,
     "Context in that kubeconfig (default: its current one)"},
    {"target-kubeconfig", 0, SERVE | PLUGIN, FLAG_TEXT, AT(target_kubeconfig), "FILE|none", NULL,
     "Cluster of the Nodes (default: the control cluster)"},
    {"target-context", 0, PLUGIN, FLAG_TEXT, AT(target_context), "NAME", NULL,
     "Context for the Nodes, in --target-kubeconfig or else in the usual kubeconfig; it may contain {namespace}"},
    {"namespace", 'n', SERVE | PLUGIN, FLAG_NAME, AT(namespace), "NAME", NULL,
     "Namespace of the Machines (default: the pod's or the context's)"},
    {"all-namespaces", 'A', SERVE | LISTS | COMMAND_EXPLAIN, FLAG_BOOLEAN, AT(all_namespaces), "BOOL", "false",
     "Cover every namespace; the only target cluster is then a --target-context with {namespace}"},
    {"seed", 0, POLICY, FLAG_BOOLEAN, AT(policy.seed), "BOOL", "false",
     "Serve each namespace that has a Gardener Cluster with workers"},
    {"shoot-server", 0, SERVE, FLAG_TEXT, AT(shoot_server), "URL", "https://kube-apiserver.{namespace}.svc",
     "With --seed: where a shoot's API server is"},
    {"webhook-url", 0, SERVE, FLAG_TEXT, AT(webhook_url), "URL", NULL, "With --seed: how API servers reach us"},
    {"owner-role", 0, SERVE, FLAG_TEXT, AT(owner_role), "NAME", NULL,
     "With --seed: a ClusterRole to own what we install, so that it goes with that"},
    {"state-namespace", 0, SERVE, FLAG_NAME, AT(state_namespace), "NAME", NULL,
     "Holds our Lease and stored state (default: --namespace)"},
    {"record-namespace", 0, POLICY, FLAG_NAME, AT(record_namespace), "NAME", NULL,
     "Holds release records, so that they can outlive the shoot (default: --state-namespace)"},
    {"output", 'o', PLUGIN & ~COMMAND_ROLLBACK, FLAG_CHOICE, AT(output), "text|wide|name|json|yaml", "text",
     "Output format; wide changes only the tables, and name only status"},
    {"no-headers", 0, LISTS | COMMAND_HISTORY, FLAG_BOOLEAN, AT(no_headers), "BOOL", "false",
     "Print only the rows of the main table"},
    {"selector", 'l', SELECTING, FLAG_TEXT, AT(selector), "SELECTOR", NULL, "Only the Machines with these labels"},
    {"pool", 0, SELECTING | COMMAND_LOG, FLAG_NAME, AT(selected_pool), "NAME", NULL,
     "Only the Machines of this MachineDeployment, or of this MachineSet that has no owner"},
    {"reason", 0, SELECTING, FLAG_REASON, AT(selected_reason), "REASON", NULL,
     "Only those that status shows with this reason"},
    {"since", 0, COMMAND_LOG, FLAG_DURATION, AT(since), "DURATION", NULL, "Only the entries of this last stretch of time"},
    {"watch", 'w', COMMAND_STATUS, FLAG_BOOLEAN, AT(watch), "BOOL", "false", "Go on, and print what changes"},
    {"exit-code", 0, COMMAND_STATUS, FLAG_BOOLEAN, AT(exit_code), "BOOL", "false",
     "Exit 3 for a fault, and 4 when something could not be seen"},
    {"for", 0, COMMAND_PRESERVE, FLAG_DURATION, AT(preserve_for), "DURATION", NULL,
     "Preserve the Machines for at least this long from now"},
    {"stop", 0, COMMAND_PRESERVE, FLAG_BOOLEAN, AT(stop), "BOOL", "false", "End their preservation"},
    {"revision", 0, COMMAND_HISTORY, FLAG_SERIAL, AT(revision), "N", NULL, "Print this revision as a manifest"},
    {"to-revision", 0, COMMAND_ROLLBACK, FLAG_SERIAL, AT(revision), "N", NULL,
     "The revision to go back to (default: the one before)"},
    {"all", 0, RECORD_COMMANDS, FLAG_BOOLEAN, AT(all), "BOOL", "false", "Take all records of the namespace"},
    {"class", 0, COMMAND_RECLAIM, FLAG_NAME, AT(class_name), "NAME", NULL,
     "A MachineClass for the records that have no content; it has to look where their VMs are"},
    {"wait", 0, COMMAND_RECLAIM, FLAG_BOOLEAN, AT(wait), "BOOL", "true", "Wait until MCM has finished"},
    {"dry-run", 0, COMMAND_ROLLBACK | RECORD_COMMANDS | BULK_COMMANDS, FLAG_BOOLEAN, AT(dry_run), "BOOL", "false",
     "Show what would happen, but store nothing"},
    {"yes", 'y', RECORD_COMMANDS | BULK_COMMANDS, FLAG_BOOLEAN, AT(yes), "BOOL", "false",
     "On a terminal, do not ask before a step that can cost a VM"},
    {"request-timeout", 0, PLUGIN, FLAG_TIMEOUT, AT(request_timeout), "DURATION", "30s",
     "Give up on a request after this long; 0 sets no limit"},
    {"cluster", 0, PLUGIN, FLAG_TEXT, AT(overrides.cluster), "NAME", NULL, "Cluster in the kubeconfig"},
    {"server", 's', PLUGIN, FLAG_TEXT, AT(overrides.server), "URL", NULL, "Address of the API server"},
    {"certificate-authority", 0, PLUGIN, FLAG_TEXT, AT(overrides.ca_file), "FILE", NULL, "CA of the API server"},
    {"tls-server-name", 0, PLUGIN, FLAG_TEXT, AT(overrides.tls_server_name), "NAME", NULL,
     "Name in the API server's certificate"},
    {"insecure-skip-tls-verify", 0, PLUGIN, FLAG_BOOLEAN, AT(overrides.insecure), "BOOL", "false",
     "Do not check that certificate"},
    {"user", 0, PLUGIN, FLAG_TEXT, AT(overrides.user), "NAME", NULL, "User in the kubeconfig"},
    {"token", 0, PLUGIN, FLAG_TEXT, AT(overrides.token), "TOKEN", NULL, "Bearer token"},
    {"client-certificate", 0, PLUGIN, FLAG_TEXT, AT(overrides.certificate_file), "FILE", NULL, "Client certificate"},
    {"client-key", 0, PLUGIN, FLAG_TEXT, AT(overrides.key_file), "FILE", NULL, "Key of the client certificate"},
    {"username", 0, PLUGIN, FLAG_TEXT, AT(overrides.username), "NAME", NULL, "Name for basic authentication"},
    {"password", 0, PLUGIN, FLAG_TEXT, AT(overrides.password), "PASSWORD", NULL, "Password for basic authentication"},
    {"as", 0, PLUGIN, FLAG_TEXT, AT(overrides.as), "NAME", NULL, "User to impersonate"},
    {"as-group", 0, PLUGIN, FLAG_REPEATED, AT(overrides.as_groups), "NAME", NULL, "Group to impersonate; repeatable"},
    {"as-uid", 0, PLUGIN, FLAG_TEXT, AT(overrides.as_uid), "UID", NULL, "UID to impersonate"},
    {"cache-dir", 0, PLUGIN, FLAG_TEXT, AT(ignored), "DIR", NULL, "Taken as by kubectl, and ignored"},
    {"v", 'v', PLUGIN, FLAG_TEXT, AT(ignored), "LEVEL", NULL, "Taken as by kubectl, and ignored"},
    {"controllers", 0, POLICY, FLAG_LIST, AT(controllers), "LIST", "machine", "Any of machine,topology"},
    {"mode", 0, POLICY, FLAG_CHOICE, AT(mode), "enforce|observe", "enforce", "observe only says what would happen"},
    {"bind-address", 0, SERVE, FLAG_TEXT, AT(bind_address), "IP", NULL, "For both ports (default: all addresses)"},
    {"webhook-port", 0, SERVE, FLAG_PORT, AT(webhook_port), "PORT", "9443", "HTTPS: /mutate, /validate"},
    {"metrics-port", 0, SERVE, FLAG_PORT, AT(metrics_port), "PORT", "8080", "HTTP: /metrics, /healthz, /readyz"},
    {"cert-dir", 0, SERVE | COMMAND_CERTS, FLAG_TEXT, AT(cert_dir), "DIR", NULL, "Directory of tls.crt and tls.key"},
    {"cert-secret", 0, SERVE, FLAG_NAME, AT(cert_secret), "NAME", NULL,
     "Issue and rotate our own certificates, kept in this Secret"},
    {"cert-lifetime", 0, SERVE | COMMAND_CERTS, FLAG_DURATION, AT(cert_lifetime), "DURATION", "8760h",
     "Life of a serving certificate that we issue; a CA lives twice as long"},
    {"host", 0, COMMAND_CERTS, FLAG_REPEATED, AT(hosts), "NAME", NULL, "DNS name or IP address to serve; repeatable"},
    {"client-ca-file", 0, SERVE, FLAG_TEXT, AT(client_ca_file), "FILE", NULL,
     "Require a client certificate from this CA"},
    {"leader-elect", 0, SERVE, FLAG_BOOLEAN, AT(leader_elect), "BOOL", "true",
     "Reconcile only while holding the Lease mcm-keeper"},
    {"preserve-values", 0, POLICY, FLAG_LIST, AT(policy.preserve_values), "LIST",
     "now,when-failed,false,auto-preserved", "Valid values of the preserve annotation"},
    {"mcm-user", 0, POLICY, FLAG_TEXT, AT(policy.mcm_user), "GLOB",
     "system:serviceaccount:*:machine-controller-manager", "The user of MCM's requests"},
    {"trusted-user", 0, POLICY, FLAG_REPEATED, AT(policy.trusted_users), "GLOB",
     "system:serviceaccount:*:gardenlet,system:serviceaccount:*:gardener-extension-*",
     "Warned and never denied; repeatable"},
    {"mcm-field-manager", 0, POLICY, FLAG_TEXT, AT(policy.mcm_field_manager), "GLOB", "machine-controller*",
     "The field manager that marks a cordon as MCM's"},
    {"mcm-lease", 0, POLICY, FLAG_NAME, AT(policy.mcm_lease), "NAME|none", "machine-controller",
     "The Lease that shows MCM to be alive; none assumes it"},
    {"mcm-manager-lease", 0, POLICY, FLAG_NAME, AT(policy.mcm_manager_lease), "NAME|none", "machine-controller-manager",
     "The same for the half of MCM that runs pools; --mcm-lease=none implies none"},
    {"orphan-release", 0, POLICY, FLAG_BOOLEAN, AT(policy.orphan_release), "BOOL", "true",
     "Release an orphan for which no stand-in can be made"},
    {"orphan-grace", 0, POLICY, FLAG_DURATION, AT(policy.orphan_grace), "DURATION", "10m", "Wait before a release"},
    {"orphan-release-limit", 0, POLICY, FLAG_COUNT, AT(policy.orphan_release_limit), "N", "10",
     "Most automatic releases per namespace per hour"},
    {"orphan-release-limit-total", 0, POLICY, FLAG_LIMIT, AT(policy.orphan_release_limit_total), "N|none", "none",
     "Most automatic releases per hour over all namespaces; with --seed, 50"},
    {"reclaim", 0, POLICY, FLAG_BOOLEAN, AT(policy.reclaim), "BOOL", "true",
     "Have MCM delete the VMs of automatic and unproven records, once it can"},
    {"history-retention", 0, SERVE, FLAG_DURATION, AT(policy.history_retention), "DURATION", "168h",
     "Keep the journal's entries this long, and a class's history this long after the class and its Machines"},
    {"watch-filter", 0, SERVE, FLAG_TEXT, AT(policy.watch_filter), "VALUE", NULL, "Cluster API's watch-filter value"},
    {"kube-api-qps", 0, SERVE, FLAG_RATE, AT(qps), "N", "50",
     "Requests a second to each cluster; 0 is unlimited; with --seed, 200"},
    {"kube-api-burst", 0, SERVE, FLAG_COUNT, AT(burst), "N", "100",
     "Requests at once above that; 0 is unlimited; with --seed, 400"},
    {"shutdown-delay", 0, SERVE, FLAG_DURATION, AT(shutdown_delay), "DURATION", "0s",
     "After SIGTERM, go on answering reviews for this long"},
    {"log-format", 0, SERVE, FLAG_CHOICE, AT(log_format), "text|json", "text", "Format of the log"},
    {"log-level", 0, SERVE, FLAG_CHOICE, AT(log_level), "debug|info|warn|error", "info", "Least level to log"},
    {0},
};
// clang-format on

const Flag *flag_of_letter(char letter) {
    for (const Flag *flag = flags; flag->name && letter; flag++)
        if (flag->letter == letter)
            return flag;
    return NULL;
}

const Flag *flag_named(const char *name) {
    const Flag *flag = flags;
    while (flag->name && !g_str_equal(flag->name, name))
        flag++;
    return flag->name ? flag : NULL;
}

const Flag *flag_find(const char *argument, const char **rest) {
    if (!g_str_has_prefix(argument, "--")) {
        *rest = argument + MIN(strlen(argument), 2);
        return *argument == '-' ? flag_of_letter(argument[1]) : NULL;
    }
    const char *name = argument + 2;
    size_t length = strcspn(name, "=");
    *rest = name + length;
    g_autofree char *whole = g_strndup(name, length);
    return flag_named(g_strdelimit(whole, "_", '-'));
}

/* The plugin's commands can be given serve's own arguments. */
bool flag_is_accepted(const Flag *flag, Command command) {
    return flag->uses & (command & PLUGIN_COMMANDS ? command | COMMAND_SERVE : command);
}

bool flag_is_given(const Flag *flag, const Options *options) {
    for (guint i = 0; i < options->settings->len; i++)
        if (g_array_index(options->settings, Setting, i).flag == flag)
            return true;
    return false;
}

static bool parse_integer(const char *text, gint64 min, gint64 max, gint64 *value, GError **error) {
    return g_ascii_string_to_signed(text, 10, min, max, value, NULL) ||
           fail(error, "\"%s\" is not a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, text, min, max);
}

static bool parse_limit(const char *text, gint64 *limit, GError **error) {
    *limit = NO_LIMIT;
    return g_str_equal(text, "none") || parse_integer(text, 0, MAX_COUNT, limit, error);
}

static bool parse_timeout(const char *text, gint64 *timeout, GError **error) {
    g_autofree char *with_unit = g_strconcat(text, parse_integer(text, 0, MAX_COUNT, timeout, NULL) ? "s" : "", NULL);
    if (!duration_parse_with_days(with_unit, timeout, error))
        return false;
    *timeout = *timeout ? MAX(*timeout, MILLISECOND) : DAY;
    return true;
}

static bool parse_rate(const char *text, double *rate, GError **error) {
    char *end;
    *rate = g_ascii_strtod(text, &end);
    return (end != text && !*end && (*rate == 0 || (*rate >= 0.001 && *rate <= 1e6))) ||
           fail(error, "\"%s\" is not 0 or a number from 0.001 to 1000000", text);
}

/* As in Go. kubectl has three more words for --dry-run. */
static bool parse_boolean(const Flag *flag, const char *text, bool *value, GError **error) {
    bool is_dry_run = flag->offset == AT(dry_run);
    *value = g_strv_contains(KEYS("true", "True", "TRUE", "t", "T", "1"), text) ||
             (is_dry_run && g_strv_contains(KEYS("client", "server"), text));
    return *value ||
           g_strv_contains(KEYS("false", "False", "FALSE", "f", "F", "0", is_dry_run ? "none" : NULL), text) ||
           fail(error, "\"%s\" is neither true nor false", text);
}

static bool check_reason(const char *text, GError **error) {
    const char *names[REASON_COUNT + 1] = {0};
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        names[reason] = reason_name(reason);
    if (g_strv_contains(names, text))
        return true;
    const char *nearest = text_nearest(text, names);
    return fail(error, "\"%s\" is no reason; %s%s%s", text, nearest ? "did you mean " : "`status` shows them",
                nearest ? nearest : "", nearest ? "?" : "");
}

static bool check_choice(const char *text, const char *form, GError **error) {
    g_auto(GStrv) choices = g_strsplit(form, "|", -1);
    return g_strv_contains((const char *const *)choices, text) || fail(error, "\"%s\" is not one of %s", text, form);
}

static bool parse_list(const char *text, Options *options, char ***items, GError **error) {
    *items = g_strsplit(text, ",", -1);
    g_ptr_array_add(options->storage, *items);
    for (char **item = *items; *item; item++)
        if (!*g_strstrip(*item))
            return fail(error, "\"%s\" has an empty item", text);
    return **items || fail(error, "it needs at least one item");
}

static void append_item(const char *text, Options *options, char ***items) {
    g_autoptr(GStrvBuilder) longer = g_strv_builder_new();
    if (*items)
        g_strv_builder_addv(longer, (const char **)*items);
    g_strv_builder_add(longer, text);
    *items = g_strv_builder_end(longer);
    g_ptr_array_add(options->storage, *items);
}

static bool store_text(const Flag *flag, const char *text, const char **field, GError **error) {
    if (!*text && !flag->fallback) { /* as in Go, an empty value is none */
        *field = NULL;
        return true;
    }
    *field = text;
    if (flag->type == FLAG_NAME && !text_is_object_name(text))
        return fail(error, "\"%s\" is not a valid Kubernetes name", text);
    if (flag->type == FLAG_REASON)
        return check_reason(text, error);
    return flag->type != FLAG_CHOICE || check_choice(text, flag->form, error);
}

static void *field_of(const Flag *flag, Options *options) { return G_STRUCT_MEMBER_P(options, (glong)flag->offset); }

bool flag_store(const Flag *flag, const char *text, Options *options, GError **error) {
    void *field = field_of(flag, options);
    switch (flag->type) {
    case FLAG_BOOLEAN: return parse_boolean(flag, text, field, error);
    case FLAG_PORT: return parse_integer(text, 1, G_MAXUINT16, field, error);
    case FLAG_COUNT: return parse_integer(text, 0, MAX_COUNT, field, error);
    case FLAG_SERIAL: return parse_integer(text, 1, G_MAXINT32, field, error);
    case FLAG_LIMIT: return parse_limit(text, field, error);
    case FLAG_RATE: return parse_rate(text, field, error);
    case FLAG_DURATION: return duration_parse_with_days(text, field, error);
    case FLAG_TIMEOUT: return parse_timeout(text, field, error);
    case FLAG_LIST: return parse_list(text, options, field, error);
    case FLAG_REPEATED: append_item(text, options, field); return true;
    default: return store_text(flag, text, field, error);
    }
}

void flags_set_defaults(Options *options) {
    for (const Flag *flag = flags; flag->name; flag++)
        if (flag->fallback && flag->type != FLAG_REPEATED)
            flag_store(flag, flag->fallback, options, NULL);
}

void flags_complete_lists(Options *options) {
    for (const Flag *flag = flags; flag->name; flag++) {
        char ***items = field_of(flag, options);
        if (flag->fallback && flag->type == FLAG_REPEATED && !*items)
            parse_list(flag->fallback, options, items, NULL);
    }
}

void flag_empty(const Flag *flag, Options *options) {
    if (flag->type == FLAG_REPEATED)
        *(char ***)field_of(flag, options) = NULL;
}
