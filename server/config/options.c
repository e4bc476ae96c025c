#include "server/config/options.h"

#include "certs/x509.h"
#include "handlers/base/times.h"
#include "server/config/commands.h"
#include "server/config/flags.h"
#include "server/config/operands.h"

#include <string.h>

#define MIN_CERT_LIFETIME (10 * SECOND) /* certificates count in whole seconds */

void options_clear(Options *options) {
    g_clear_pointer(&options->settings, g_array_unref);
    g_clear_pointer(&options->storage, g_ptr_array_unref);
}

static bool fail_as_unknown(Command command, const char *argument, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Flag *flag = flags; flag->name; flag++)
        if (!command || flag_is_accepted(flag, command))
            g_ptr_array_add(names, (char *)flag->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *typed = g_strndup(argument, strcspn(argument, "="));
    const char *nearest = text_nearest(typed + strspn(typed, "-"), (const char *const *)names->pdata);
    return nearest ? fail(error, "unknown flag %s; did you mean --%s?", typed, nearest)
                   : fail(error, "unknown flag %s", typed);
}

static bool set(Options *options, const Flag *flag, const char *text, GError **error) {
    g_array_append_vals(options->settings, &(Setting){flag, text}, 1);
    return flag_store(flag, text, options, error) || fail_within(error, "--%s: ", flag->name);
}

/* Reads the flag at `*at`, and moves on to its value if that is an argument of its own.
 *
 * No library takes kubectl's forms. getopt_long has no `-A=false`, and takes the typo `--orphan-g` for a flag. GOption
 * has no `-nNAME`. */
static bool read_flag(Options *options, char ***at, GError **error) {
    const char *rest = NULL;
    const Flag *flag = flag_find(**at, &rest);
    for (; flag && flag->type == FLAG_BOOLEAN && *rest && *rest != '='; flag = flag_of_letter(*rest++)) /* -Aw */
        set(options, flag, "true", NULL);
    if (!flag)
        return fail_as_unknown(options->command, **at, error);
    if (*rest)
        return set(options, flag, rest + (*rest == '='), error);
    if (flag->type == FLAG_BOOLEAN)
        return set(options, flag, "true", error);
    const char *value = *++*at;
    if (!value || g_str_has_prefix(value, "--"))
        return fail(error, "--%s needs a value", flag->name);
    return set(options, flag, value, error);
}

static bool read_command(Options *options, const char *name, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const CommandInfo *info = commands; info->name; info++) {
        g_ptr_array_add(names, (char *)info->name);
        if (g_str_equal(info->name, name))
            options->command = info->command;
    }
    g_ptr_array_add(names, NULL);
    if (options->command)
        return true;
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    return nearest ? fail(error, "unknown command \"%s\"; did you mean %s?", name, nearest)
                   : fail(error, "unknown command \"%s\"", name);
}

static bool read_arguments(Options *options, char **arguments, GStrvBuilder *operands, GError **error) {
    for (char **at = arguments; *at; at++) {
        bool read = true;
        if (g_str_equal(*at, "--")) {
            g_strv_builder_addv(operands, (const char **)at + 1);
            break;
        }
        if (g_strv_contains(KEYS("-h", "--help"), *at) || (!options->command && g_str_equal(*at, "help")))
            options->help = true;
        else if (!options->command && g_str_equal(*at, "--version"))
            options->command = COMMAND_VERSION;
        else if (**at == '-')
            read = read_flag(options, &at, error);
        else if (!options->command)
            read = read_command(options, *at, error);
        else if (options->command == COMMAND_RECORDS && g_str_equal(*at, "close"))
            options->command = COMMAND_CLOSE;
        else
            g_strv_builder_add(operands, *at);
        if (!read)
            return false;
    }
    return true;
}

/* A flag may come before its command, so this has to wait until all is read. */
static bool check_settings(const Options *options, GError **error) {
    for (guint i = 0; i < options->settings->len; i++) {
        const Flag *flag = g_array_index(options->settings, Setting, i).flag;
        if (!flag_is_accepted(flag, options->command))
            return fail(error, "%s does not take --%s", command_info(options->command)->name, flag->name);
    }
    return true;
}

bool options_derive(Options *options, GError **error) {
    for (const char *const *name = options->controllers; *name; name++)
        if (!g_strv_contains(KEYS("machine", "topology"), *name))
            return fail(error, "--controllers: \"%s\" is neither machine nor topology", *name);
    options->machine_controller = g_strv_contains(options->controllers, "machine");
    options->topology_controller = g_strv_contains(options->controllers, "topology");
    options->policy.observe = g_str_equal(options->mode, "observe");
    if (g_strcmp0(options->policy.mcm_lease, "none") == 0)
        options->policy.mcm_lease = NULL;
    if (!options->policy.mcm_lease || g_strcmp0(options->policy.mcm_manager_lease, "none") == 0)
        options->policy.mcm_manager_lease = NULL;
    return true;
}

static bool check_url(const char *flag, const char *url, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    bool is_plain = uri && g_str_equal(g_uri_get_scheme(uri), "https") && g_uri_get_host(uri) &&
                    x509_is_host(g_uri_get_host(uri)) && !g_uri_get_userinfo(uri) && !g_uri_get_query(uri) &&
                    !g_uri_get_fragment(uri);
    return is_plain || fail(error, "--%s has to be https://HOST, with a port and a path at most", flag);
}

static bool check_seed(const Options *options, GError **error) {
    if (!options->policy.seed)
        return !(options->webhook_url || options->owner_role || flag_is_given(flag_named("shoot-server"), options)) ||
               fail(error, "--shoot-server, --webhook-url and --owner-role need --seed");
    if (!options->webhook_url || !options->cert_secret || !options->machine_controller)
        return fail(error, "--seed needs --webhook-url, --cert-secret and the controller machine");
    if (options->target_kubeconfig)
        return fail(error, "--seed finds each shoot by --shoot-server, so it takes no --target-kubeconfig");
    if (options->owner_role && !text_is_object_name(options->owner_role))
        return fail(error, "--owner-role: \"%s\" is not a name of lower-case letters, digits, - and .",
                    options->owner_role);
    g_autoptr(GString) example = g_string_new(options->shoot_server);
    if (!g_string_replace(example, "{namespace}", "shoot", 0))
        return fail(error, "--shoot-server needs {namespace}, or all shoots would be one");
    return check_url("shoot-server", example->str, error) && check_url("webhook-url", options->webhook_url, error);
}

/* These become settings, so that the instance publishes them. All shoots share the requests to the seed, and 50 that
 * have work at the same moment must leave enough for the next. */
static void imply_by_seed(Options *options) {
    options->all_namespaces = true;
    for (const char *const *pair =
             KEYS("orphan-release-limit-total", "50", "kube-api-qps", "200", "kube-api-burst", "400");
         *pair; pair += 2)
        if (!flag_is_given(flag_named(pair[0]), options))
            set(options, flag_named(pair[0]), pair[1], NULL);
}

bool options_have_target_per_namespace(const Options *options) {
    return options->target_context && strstr(options->target_context, "{namespace}");
}

static bool check_together(const Options *options, GError **error) {
    bool names_a_target = options->target_kubeconfig && !g_str_equal(options->target_kubeconfig, "none");
    if (options->all_namespaces && (names_a_target || options->target_context) &&
        !options_have_target_per_namespace(options))
        return fail(error, "--all-namespaces cannot have a target cluster: Node names repeat across shoots%s",
                    options->command == COMMAND_SERVE ? "" : ". Put {namespace} into --target-context");
    if (options->all_namespaces && options->command & (BULK_COMMANDS | CLASS_COMMANDS | RECORD_COMMANDS))
        return fail(error, "%s works in one namespace; choose it with -n", command_info(options->command)->name);
    if (options->command == COMMAND_PRESERVE && !options->preserve_for == !options->stop)
        return fail(error, "exactly one of --for, with a duration above 0, and --stop is required");
    if (options->watch && options->exit_code)
        return fail(error, "--watch does not end, so it has no --exit-code");
    if (options->cert_lifetime < MIN_CERT_LIFETIME)
        return fail(error, "--cert-lifetime must be at least 10s");
    if (options->command != COMMAND_SERVE)
        return true;
    if (!check_seed(options, error))
        return false;
    if (options->bind_address && !g_hostname_is_ip_address(options->bind_address))
        return fail(error, "--bind-address: \"%s\" is not an IP address", options->bind_address);
    if (options->webhook_port == options->metrics_port)
        return fail(error, "--webhook-port and --metrics-port must differ");
    return !options->cert_dir != !options->cert_secret ||
           fail(error, "exactly one of --cert-dir and --cert-secret is required");
}

bool options_parse(Options *options, char **arguments, GError **error) {
    *options = (Options){.settings = g_array_new(FALSE, FALSE, sizeof(Setting)),
                         .storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev)};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    flags_set_defaults(options);
    if (!read_arguments(options, arguments, builder, error))
        return false;
    if (options->help)
        return true;
    if (!options->command)
        return fail(error, "a command is required");
    flags_complete_lists(options);
    char **operands = g_strv_builder_end(builder);
    g_ptr_array_add(options->storage, operands);
    if (!check_settings(options, error) || !operands_read(options, operands, error) ||
        !options_derive(options, error) || !check_together(options, error))
        return false;
    if (options->command == COMMAND_SERVE && options->policy.seed)
        imply_by_seed(options);
    return true;
}
