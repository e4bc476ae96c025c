#include "server/options.h"

#include "certs/x509.h"
#include "handlers/objects/text.h"
#include "handlers/objects/times.h"
#include "server/flags.h"

#include <locale.h>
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

/* GOption knows neither -ojson nor a boolean whose value is optional, so each flag becomes --name=value. */
static bool respell(Command command, char **arguments, GStrvBuilder *out, GError **error) {
    for (char **at = arguments; *at; at++) {
        const char *rest = NULL;
        if (**at != '-' || g_strv_contains(KEYS("-h", "--help", "--"), *at)) {
            g_strv_builder_add(out, *at);
            continue;
        }
        const Flag *flag = find_flag(command, *at, &rest);
        if (!flag)
            return fail_as_unknown(command, *at, error);
        const char *value = *rest ? rest + (*rest == '=') : flag->type == FLAG_BOOLEAN ? "true" : *++at;
        if (!value || (!*rest && g_str_has_prefix(value, "--")))
            return fail(error, "--%s needs a value", flag->name);
        g_autofree char *spelled = g_strconcat("--", flag->name, "=", value, NULL);
        g_strv_builder_add(out, spelled);
    }
    return true;
}

static GOptionContext *make_context(const Options *options, const char *name, char ***values, GStringChunk *texts) {

    g_autofree char *program = g_strconcat("mcm-keeper ", name, NULL);
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(options->command == COMMAND_EXPLAIN ? "MACHINE" : NULL);
    for (const Flag *flag = flags; flag->name; flag++) {
        g_autofree char *help =
            flag->fallback ? g_strdup_printf("%s (default: %s)", flag->help, flag->fallback) : g_strdup(flag->help);
        GOptionEntry entries[2] = {{flag->name, flag->letter, 0, G_OPTION_ARG_FILENAME_ARRAY, &values[flag - flags],
                                    g_string_chunk_insert(texts, help), flag->form}};
        if (flag->commands & options->command)
            g_option_context_add_main_entries(context, entries, NULL);
    }
    return context;
}

static bool read_flags(Options *options, char ***arguments, GError **error) {
    size_t count = 0;
    while (flags[count].name)
        count++;
    char **values[count + 1];
    memset(values, 0, sizeof values);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GOptionContext) context = make_context(options, **arguments, values, texts);
    const char *const *words = (const char *const *)*arguments;
    if (g_strv_contains(words, "--help") || g_strv_contains(words, "-h"))
        setlocale(LC_CTYPE, "C.UTF-8"); /* GOption's help has an ellipsis; nothing else needs a locale */
    if (!g_option_context_parse_strv(context, arguments, error))
        return false;
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(options->storage, values[i]);
    for (size_t i = 0; i < count; i++)
        if (!flag_store(&flags[i], values[i], options, error))
            return fail_within(error, "--%s: ", flags[i].name);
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
    if (!respell(command, arguments, builder, error))
        return false;
    char **rest = g_strv_builder_end(builder);
    bool read = read_flags(options, &rest, error);
    g_ptr_array_add(options->storage, rest);
    return read && read_operands(options, rest + 1, error) && derive(options, error) && check_together(options, error);
}
