#include "server/options.h"

#include "certs/x509.h"
#include "handlers/objects/text.h"
#include "handlers/objects/times.h"
#include "server/flags.h"

#include <string.h>

#define MIN_CERT_LIFETIME (10 * SECOND) /* certificates count in whole seconds */

void options_clear(Options *options) { g_clear_pointer(&options->storage, g_ptr_array_unref); }

/* The flag that an argument such as --name, --name=x, -n or -nx starts with. `rest` is what follows it. */
static const Flag *find_flag(Command command, const char *argument, const char **rest) {
    bool is_long = g_str_has_prefix(argument, "--");
    size_t length = is_long ? strcspn(argument + 2, "=") : 1;
    for (const Flag *flag = flags; flag->name; flag++) {
        bool matches = is_long ? strlen(flag->name) == length && strncmp(argument + 2, flag->name, length) == 0
                               : flag->letter && argument[1] == flag->letter;
        if (matches && flag->commands & command) {
            *rest = argument + (is_long ? 2 : 1) + length;
            return flag;
        }
    }
    return NULL;
}

static bool fail_as_unknown(Command command, const char *argument, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Flag *flag = flags; flag->name; flag++)
        if (flag->commands & command)
            g_ptr_array_add(names, (char *)flag->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *typed = g_strndup(argument, strcspn(argument, "="));
    const char *nearest = text_nearest(typed + strspn(typed, "-"), (const char *const *)names->pdata);
    return nearest ? fail(error, "unknown flag %s; did you mean --%s?", typed, nearest)
                   : fail(error, "unknown flag %s", typed);
}

/* Reads the flag at `*at`, and moves on to its value if that is an argument of its own. */
static bool read_flag(Options *options, char ***at, GError **error) {
    const char *rest = NULL;
    const Flag *flag = find_flag(options->command, **at, &rest);
    if (!flag)
        return fail_as_unknown(options->command, **at, error);
    const char *value = "true";
    if (*rest) {
        value = rest + (*rest == '=');
    } else if (flag->type != FLAG_BOOLEAN) {
        value = *++*at;
        if (!value || g_str_has_prefix(value, "--"))
            return fail(error, "--%s needs a value", flag->name);
    }
    return flag_store(flag, value, options, error) || fail_within(error, "--%s: ", flag->name);
}

static bool read_arguments(Options *options, char **arguments, GStrvBuilder *operands, GError **error) {
    for (char **at = arguments; *at && !options->help; at++) {
        if (g_str_equal(*at, "--")) {
            g_strv_builder_addv(operands, (const char **)at + 1);
            break;
        }
        if (g_strv_contains(KEYS("-h", "--help"), *at))
            options->help = true;
        else if (**at != '-')
            g_strv_builder_add(operands, *at);
        else if (!read_flag(options, &at, error))
            return false;
    }
    return true;
}

static bool read_hosts(Options *options, char **operands, GError **error) {
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (!options->cert_dir || !options->hosts)
        return fail(error, "--cert-dir and at least one --host are required");
    g_strv_builder_addv(all, (const char **)options->hosts);
    g_strv_builder_addv(all, (const char **)operands);
    char **hosts = g_strv_builder_end(all);
    g_ptr_array_add(options->storage, hosts);
    options->hosts = (const char *const *)hosts;
    for (; *hosts; hosts++)
        if (!x509_is_host(*hosts))
            return fail(error, "--host: \"%s\" is neither a DNS name nor an IP address", *hosts);
    return true;
}

static bool read_operands(Options *options, char **operands, GError **error) {
    if (options->command == COMMAND_CERTS)
        return read_hosts(options, operands, error);
    if (options->command == COMMAND_EXPLAIN) {
        if (!*operands)
            return fail(error, "the name of a Machine is required");
        const char *slash = strchr(*operands, '/'); /* as `kubectl get -o name` prints it */
        options->machine = slash && g_str_has_prefix(*operands, "machine") ? slash + 1 : *operands;
        if (!text_is_object_name(options->machine))
            return fail(error, "\"%s\" is not the name of a Machine", *operands);
        operands++;
    }
    return !*operands || fail(error, "unexpected argument \"%s\"", *operands);
}

static bool derive(Options *options, GError **error) {
    for (const char *const *name = options->controllers; *name; name++)
        if (!g_strv_contains(KEYS("machine", "topology"), *name))
            return fail(error, "--controllers: \"%s\" is neither machine nor topology", *name);
    options->machine_controller = g_strv_contains(options->controllers, "machine");
    options->topology_controller = g_strv_contains(options->controllers, "topology");
    options->policy.observe = g_str_equal(options->mode, "observe");
    if (g_str_equal(options->policy.mcm_lease, "none"))
        options->policy.mcm_lease = NULL;
    return true;
}

static bool check_together(const Options *options, GError **error) {
    if (options->all_namespaces && options->target_kubeconfig && !g_str_equal(options->target_kubeconfig, "none"))
        return fail(error, "--all-namespaces cannot have a --target-kubeconfig: Node names repeat across shoots");
    if (options->cert_lifetime < MIN_CERT_LIFETIME)
        return fail(error, "--cert-lifetime must be at least 10s");
    if (options->command != COMMAND_SERVE)
        return true;
    if (options->bind_address && !g_hostname_is_ip_address(options->bind_address))
        return fail(error, "--bind-address: \"%s\" is not an IP address", options->bind_address);
    if (options->webhook_port == options->metrics_port)
        return fail(error, "--webhook-port and --metrics-port must differ");
    return !options->cert_dir != !options->cert_secret ||
           fail(error, "exactly one of --cert-dir and --cert-secret is required");
}

bool options_parse(Options *options, Command command, char **arguments, GError **error) {
    *options = (Options){.command = command, .storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev)};
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    flags_set_defaults(options);
    if (!read_arguments(options, arguments, builder, error))
        return false;
    if (options->help)
        return true;
    flags_complete_lists(options);
    char **operands = g_strv_builder_end(builder);
    g_ptr_array_add(options->storage, operands);
    return read_operands(options, operands, error) && derive(options, error) && check_together(options, error);
}
