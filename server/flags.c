#include "server/flags.h"

#include "handlers/objects/text.h"
#include "handlers/objects/times.h"

#include <stdio.h>
#include <string.h>

#define CLI (COMMAND_STATUS | COMMAND_EXPLAIN)
#define ALL (COMMAND_SERVE | CLI) /* so that status and explain can be given serve's own arguments */
#define MAX_COUNT 1000000
#define AT(field) offsetof(Options, field)

// clang-format off
const Flag flags[] = {
    {"control-kubeconfig", 0, ALL, FLAG_TEXT, AT(control_kubeconfig), "FILE", NULL,
     "Cluster of the Machines (default: in-cluster, $KUBECONFIG or ~/.kube/config)"},
    {"kubeconfig", 0, CLI, FLAG_TEXT, AT(control_kubeconfig), "FILE", NULL, "The same as --control-kubeconfig"},
    {"context", 0, CLI, FLAG_TEXT, AT(context), "NAME", NULL, "Context in the control kubeconfig"},
    {"target-kubeconfig", 0, ALL, FLAG_TEXT, AT(target_kubeconfig), "FILE|none", NULL,
     "Cluster of the Nodes (default: the control cluster)"},
    {"namespace", 'n', ALL, FLAG_NAME, AT(namespace), "NAME", NULL,
     "Namespace of the Machines (default: the pod's or the context's)"},
    {"all-namespaces", 'A', ALL, FLAG_BOOLEAN, AT(all_namespaces), "BOOL", "false",
     "Cover every namespace; implies no target cluster"},
    {"state-namespace", 0, ALL, FLAG_NAME, AT(state_namespace), "NAME", NULL,
     "Holds snapshots and our Lease (default: --namespace)"},
    {"record-namespace", 0, ALL, FLAG_NAME, AT(record_namespace), "NAME", NULL,
     "Holds release records, so that they can outlive the shoot (default: --state-namespace)"},
    {"output", 'o', CLI, FLAG_CHOICE, AT(output), "text|json", "text", "Output format"},
    {"controllers", 0, ALL, FLAG_LIST, AT(controllers), "LIST", "machine", "Any of machine,topology"},
    {"mode", 0, ALL, FLAG_CHOICE, AT(mode), "enforce|observe", "enforce", "observe only says what would happen"},
    {"bind-address", 0, ALL, FLAG_TEXT, AT(bind_address), "IP", NULL, "For both ports (default: all addresses)"},
    {"webhook-port", 0, ALL, FLAG_PORT, AT(webhook_port), "PORT", "9443", "HTTPS: /mutate, /validate"},
    {"metrics-port", 0, ALL, FLAG_PORT, AT(metrics_port), "PORT", "8080", "HTTP: /metrics, /healthz, /readyz"},
    {"cert-dir", 0, ALL | COMMAND_CERTS, FLAG_TEXT, AT(cert_dir), "DIR", NULL, "Directory of tls.crt and tls.key"},
    {"cert-secret", 0, ALL, FLAG_NAME, AT(cert_secret), "NAME", NULL,
     "Issue and rotate our own certificates, kept in this Secret"},
    {"cert-lifetime", 0, ALL | COMMAND_CERTS, FLAG_DURATION, AT(cert_lifetime), "DURATION", "8760h",
     "Life of a serving certificate that we issue; a CA lives twice as long"},
    {"host", 0, COMMAND_CERTS, FLAG_REPEATED, AT(hosts), "NAME", NULL, "DNS name or IP address to serve; repeatable"},
    {"client-ca-file", 0, ALL, FLAG_TEXT, AT(client_ca_file), "FILE", NULL,
     "Require a client certificate from this CA"},
    {"leader-elect", 0, ALL, FLAG_BOOLEAN, AT(leader_elect), "BOOL", "true",
     "Reconcile only while holding the Lease mcm-keeper"},
    {"preserve-values", 0, ALL, FLAG_LIST, AT(policy.preserve_values), "LIST",
     "now,when-failed,false,auto-preserved", "Valid values of the preserve annotation"},
    {"mcm-user", 0, ALL, FLAG_TEXT, AT(policy.mcm_user), "GLOB",
     "system:serviceaccount:*:machine-controller-manager", "The user of MCM's requests"},
    {"trusted-user", 0, ALL, FLAG_REPEATED, AT(policy.trusted_users), "GLOB",
     "system:serviceaccount:*:gardenlet,system:serviceaccount:*:gardener-extension-*",
     "Warned and never denied; repeatable"},
    {"mcm-field-manager", 0, ALL, FLAG_TEXT, AT(policy.mcm_field_manager), "GLOB", "machine-controller*",
     "The field manager that marks a cordon as MCM's"},
    {"mcm-lease", 0, ALL, FLAG_NAME, AT(policy.mcm_lease), "NAME|none", "machine-controller",
     "The Lease that shows MCM to be alive; none assumes it"},
    {"orphan-release", 0, ALL, FLAG_BOOLEAN, AT(policy.orphan_release), "BOOL", "true",
     "Release an orphan for which no stand-in can be made"},
    {"orphan-grace", 0, ALL, FLAG_DURATION, AT(policy.orphan_grace), "DURATION", "10m", "Wait before a release"},
    {"orphan-release-limit", 0, ALL, FLAG_COUNT, AT(policy.orphan_release_limit), "N", "10",
     "Most automatic releases per namespace per hour"},
    {"orphan-release-limit-total", 0, ALL, FLAG_LIMIT, AT(policy.orphan_release_limit_total), "N|none", "none",
     "Most automatic releases per hour over all namespaces"},
    {"watch-filter", 0, ALL, FLAG_TEXT, AT(policy.watch_filter), "VALUE", NULL, "Cluster API's watch-filter value"},
    {"kube-api-qps", 0, ALL, FLAG_RATE, AT(qps), "N", "50", "Requests a second to each cluster; 0 is unlimited"},
    {"kube-api-burst", 0, ALL, FLAG_COUNT, AT(burst), "N", "100", "Requests at once above that; 0 is unlimited"},
    {"shutdown-delay", 0, ALL, FLAG_DURATION, AT(shutdown_delay), "DURATION", "0s",
     "After SIGTERM, go on answering reviews for this long"},
    {"log-format", 0, ALL, FLAG_CHOICE, AT(log_format), "text|json", "text", "Format of the log"},
    {"log-level", 0, ALL, FLAG_CHOICE, AT(log_level), "debug|info|warn|error", "info", "Least level to log"},
    {0},
};
// clang-format on

static bool parse_integer(const char *text, gint64 min, gint64 max, gint64 *value, GError **error) {
    return g_ascii_string_to_signed(text, 10, min, max, value, NULL) ||
           fail(error, "\"%s\" is not a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, text, min, max);
}

static bool parse_limit(const char *text, gint64 *limit, GError **error) {
    *limit = NO_LIMIT;
    return g_str_equal(text, "none") || parse_integer(text, 0, MAX_COUNT, limit, error);
}

static bool parse_rate(const char *text, double *rate, GError **error) {
    char *end;
    *rate = g_ascii_strtod(text, &end);
    return (end != text && !*end && (*rate == 0 || (*rate >= 0.001 && *rate <= 1e6))) ||
           fail(error, "\"%s\" is not 0 or a number from 0.001 to 1000000", text);
}

static bool parse_boolean(const char *text, bool *value, GError **error) {
    *value = g_str_equal(text, "true");
    return *value || g_str_equal(text, "false") || fail(error, "\"%s\" is neither true nor false", text);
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
    return flag->type != FLAG_CHOICE || check_choice(text, flag->form, error);
}

static void *field_of(const Flag *flag, Options *options) { return G_STRUCT_MEMBER_P(options, (glong)flag->offset); }

bool flag_store(const Flag *flag, const char *text, Options *options, GError **error) {
    void *field = field_of(flag, options);
    switch (flag->type) {
    case FLAG_BOOLEAN: return parse_boolean(text, field, error);
    case FLAG_PORT: return parse_integer(text, 1, G_MAXUINT16, field, error);
    case FLAG_COUNT: return parse_integer(text, 0, MAX_COUNT, field, error);
    case FLAG_LIMIT: return parse_limit(text, field, error);
    case FLAG_RATE: return parse_rate(text, field, error);
    case FLAG_DURATION: return duration_parse(text, field, error);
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

void flags_print_help(Command command) {
    for (const Flag *flag = flags; flag->name; flag++) {
        if (!(flag->commands & command))
            continue;
        fputs("  ", stdout);
        if (flag->letter)
            printf("-%c, ", flag->letter);
        printf("--%s=%s\n      %s", flag->name, flag->form, flag->help);
        if (flag->fallback)
            printf(" (default: %s)", flag->fallback);
        putchar('\n');
    }
}
