#include "server/config/operands.h"

#include "certs/x509.h"
#include "handlers/base/json.h"
#include "handlers/base/text.h"
#include "handlers/objects/names.h"
#include "server/config/commands.h"
#include "server/config/flags.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *spellings[6]; /* as kubectl takes and prints them */
} OperandKind;

#define MCM_SPELLINGS(one, many, short)                                                                                \
    { one, many, short, one "." MCM_GROUP, many "." MCM_GROUP }

static const OperandKind MACHINE = {"Machine", MCM_SPELLINGS("machine", "machines", "mc")};
static const OperandKind CLASS = {MCM_CLASS_KIND, MCM_SPELLINGS("machineclass", "machineclasses", "mcc")};
static const OperandKind SET = {"MachineSet", MCM_SPELLINGS("machineset", "machinesets", "mcs")};
static const OperandKind DEPLOYMENT = {"MachineDeployment",
                                       MCM_SPELLINGS("machinedeployment", "machinedeployments", "mcd")};
static const OperandKind NODE = {"Node", {"node", "nodes", "no"}};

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

static bool begins_with_kind(const char *operand, const OperandKind *kind) {
    g_autofree char *given = g_ascii_strdown(operand, (gssize)strcspn(operand, "/"));
    return g_strv_contains(kind->spellings, given);
}

/* Whether they begin with "KIND/NAME", or with "KIND NAME". In the second case, moves on to the name. */
static bool take_kind(char ***operands, const OperandKind *kind) {
    char **at = *operands;
    if (!*at || !begins_with_kind(*at, kind))
        return false;
    bool is_separate = !strchr(*at, '/') && at[1];
    *operands += is_separate;
    return is_separate || strchr(*at, '/');
}

static bool read_name(const Options *options, const char *operand, const OperandKind *kind, const char **name,
                      GError **error) {
    if (!operand)
        return fail(error, "the name of a %s is required", kind->name);
    const char *slash = strchr(operand, '/');
    if (slash && !begins_with_kind(operand, kind))
        return fail(error, "%s takes a %s, not a \"%.*s\"", command_info(options->command)->name, kind->name,
                    (int)(slash - operand), operand);
    *name = slash ? slash + 1 : operand;
    return text_is_object_name(*name) || fail(error, "\"%s\" is not the name of a %s", operand, kind->name);
}

static bool check_end(char **rest, GError **error) {
    return !*rest || fail(error, "unexpected argument \"%s\"", *rest);
}

static bool read_one(Options *options, char **operands, const OperandKind *kind, const char **name, GError **error) {
    return read_name(options, *operands, kind, name, error) && check_end(operands + 1, error);
}

static bool read_explained(Options *options, char **operands, GError **error) {
    if (take_kind(&operands, &NODE))
        return read_one(options, operands, &NODE, &options->node, error);
    if (take_kind(&operands, &DEPLOYMENT))
        return read_one(options, operands, &DEPLOYMENT, &options->pool, error);
    options->pool_is_set = take_kind(&operands, &SET);
    if (options->pool_is_set)
        return read_one(options, operands, &SET, &options->pool, error);
    take_kind(&operands, &MACHINE);
    return read_one(options, operands, &MACHINE, &options->machine, error);
}

/* A name that is given twice counts once. */
static bool read_machines(Options *options, char **operands, GError **error) {
    take_kind(&operands, &MACHINE);
    char **names = g_new0(char *, g_strv_length(operands) + 1);
    g_ptr_array_add(options->storage, names);
    options->machines = (const char *const *)names;
    for (const char *name; *operands; operands++) {
        if (!read_name(options, *operands, &MACHINE, &name, error))
            return false;
        if (!g_strv_contains(options->machines, name))
            *names++ = g_strdup(name);
    }
    return true;
}

/* Neither a shell variable that is not set, nor a second flag that replaces the first, may widen a selection. */
static bool check_selection(const Options *options, bool has_names, GError **error) {
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < options->settings->len; i++) {
        const Setting *setting = &g_array_index(options->settings, Setting, i);
        const char *name = setting->flag->name;
        if (!g_strv_contains(KEYS("selector", "pool", "reason"), name))
            continue;
        if (!setting->text[strspn(setting->text, " \t\r\n")])
            return fail(error, "--%s is empty, and would take all Machines", name);
        if (!g_hash_table_add(given, (char *)name))
            return fail(error, "--%s is given twice", name);
    }
    return has_names != options_select(options) ||
           fail(error, "either the names of Machines, or any of --selector, --pool and --reason, is required");
}

bool operands_read(Options *options, char **operands, GError **error) {
    if (options->command == COMMAND_CERTS)
        return read_hosts(options, operands, error);
    if (options->command == COMMAND_EXPLAIN)
        return read_explained(options, operands, error);
    if (options->command & BULK_COMMANDS)
        return check_selection(options, *operands, error) && read_machines(options, operands, error);
    if (options->command & RECORD_COMMANDS)
        return (!*operands != !options->all || fail(error, "either the names of Machines or --all is required")) &&
               read_machines(options, operands, error);
    if (options->command & CLASS_COMMANDS) {
        take_kind(&operands, &CLASS);
        return read_one(options, operands, &CLASS, &options->class_name, error);
    }
    if (options->command == COMMAND_COMPLETION) {
        options->shell = *operands++;
        if (!options->shell || !g_strv_contains(SHELLS, options->shell))
            return fail(error, "the shell has to be bash, zsh or fish");
    }
    return check_end(operands, error);
}
