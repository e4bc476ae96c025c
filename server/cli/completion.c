/* `mcm-keeper completion SHELL`, and the answers that those scripts and kubectl ask for. */
#include "server/cli/commands.h"
#include "server/cli/record_report.h"
#include "server/config/clusters.h"
#include "server/config/flags.h"

#include <string.h>

#define COMPLETION_TIMEOUT (3 * SECOND) /* somebody is waiting at a prompt */
#define POOL_PREFIX "machinedeployment/"
#define NODE_PREFIX "node/"

/* The last line of an answer, as cobra has it. */
#define OR_FILES ":0"
#define NO_FILES ":4"

// clang-format off
static const char BASH[] =
    "_mcm_keeper() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words\n"
    "    read -ra words <<<\"$line\"\n"
    "    [[ $line == *' ' ]] && words+=('')\n"
    "    mapfile -t COMPREPLY < <(\"$1\" __complete \"${words[@]:1}\" 2>/dev/null)\n"
    "    [[ ${COMPREPLY[-1]} == " OR_FILES " ]] && compopt -o default\n"
    "    unset 'COMPREPLY[-1]'\n"
    "}\n"
    "complete -F _mcm_keeper mcm-keeper kubectl-mcm_keeper\n";

static const char ZSH[] =
    "#compdef mcm-keeper kubectl-mcm_keeper\n"
    "_mcm_keeper() {\n"
    "    local -a answer=(\"${(@f)$(\"$words[1]\" __complete \"${(@Q)words[2,CURRENT]}\" 2>/dev/null)}\")\n"
    "    compset -P '-*='\n"
    "    if [[ $answer[-1] == " OR_FILES " ]]; then _files; else compadd -- $answer[1,-2]; fi\n"
    "}\n"
    "compdef _mcm_keeper mcm-keeper kubectl-mcm_keeper\n"
    "if [[ $funcstack[1] == _mcm-keeper ]]; then _mcm_keeper \"$@\"; fi\n";

static const char FISH[] =
    "function __mcm_keeper\n"
    "    set -l words (commandline -opc)\n"
    "    set -l typed (commandline -ct)\n"
    "    set -l flag (string match -r -- '^-[^=]*=' \"$typed\")\n"
    "    set -l answer ($words[1] __complete $words[2..-1] \"$typed\" 2>/dev/null)\n"
    "    if test \"$answer[-1]\" = " OR_FILES "\n"
    "        __fish_complete_path \"$typed\"\n"
    "    else\n"
    "        set -e answer[-1]\n"
    "        string join -- \\n \"$flag\"$answer\n"
    "    end\n"
    "end\n"
    "complete -c mcm-keeper -c kubectl-mcm_keeper -f -a '(__mcm_keeper)'\n";
// clang-format on

Outcome completion_run(const Options *options, G_GNUC_UNUSED GError **error) {
    fputs(g_str_equal(options->shell, "bash") ? BASH : g_str_equal(options->shell, "zsh") ? ZSH : FISH, stdout);
    return OUTCOME_DONE;
}

static void offer(const char *typed, const char *candidate) {
    if (g_str_has_prefix(candidate, typed))
        puts(candidate);
}

static void offer_each(const char *typed, const char *const *candidates) {
    for (; *candidates; candidates++)
        offer(typed, *candidates);
}

/* A shell gets nothing that it could take for more than a word. */
static void offer_name(const char *typed, const char *prefix, const char *name) {
    g_autofree char *word = g_strconcat(prefix, name, NULL);
    if (text_is_object_name(name))
        offer(typed, word);
}

static GPtrArray *list_for_prompt(Options *options, Kind kind) {
    options->request_timeout = COMPLETION_TIMEOUT;
    options->target_kubeconfig = "none";
    g_autoptr(Clusters) clusters = clusters_open(options, NULL);
    const char *namespace = clusters && kind != KIND_NAMESPACE ? clusters->policy.namespace : NULL;
    return clusters ? kube_list(clusters->control, QUERY(kind, namespace), NULL) : NULL;
}

static void offer_names(const char *typed, const char *prefix, Options *options, Kind kind) {
    EACH_OF (const Object, object, list_for_prompt(options, kind))
        offer_name(typed, prefix, object->name);
}

static void offer_nodes(const char *typed, Options *options) {
    EACH_OF (const Machine, machine, list_for_prompt(options, KIND_MACHINE))
        offer_name(typed, NODE_PREFIX, machine->node_name);
}

static void offer_reasons(const char *typed) {
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reason_severity(reason) >= SEVERITY_WAIT || reason == REASON_PRESERVED)
            offer(typed, reason_name(reason));
}

static void offer_records(const char *typed, Options *options) {
    options->request_timeout = COMPLETION_TIMEOUT;
    options->target_kubeconfig = "none";
    g_auto(CliContext) context = {0};
    if (!options_derive(options, NULL) || !cli_context_open(&context, options, NULL) ||
        !cli_context_find_instances(&context, NULL))
        return;
    g_autoptr(Store) records = cli_records_read(&context);
    EACH_OF (const Record, record, store_all(records))
        if (g_str_equal(record->machine_namespace, context.namespace) && text_is_object_name(record->machine))
            offer(typed, record->machine);
}

static const char *offer_values(const char *typed, Options *options, const Flag *flag) {
    g_auto(GStrv) choices = g_strsplit(flag->form, "|", -1);
    if (flag->type == FLAG_CHOICE)
        offer_each(typed, (const char *const *)choices);
    else if (flag->type == FLAG_BOOLEAN)
        offer_each(typed, KEYS("true", "false"));
    else if (flag->type == FLAG_REASON)
        offer_reasons(typed);
    else if (g_str_equal(flag->name, "pool"))
        offer_names(typed, "", options, KIND_MACHINE_DEPLOYMENT);
    else if (g_str_equal(flag->name, "class"))
        offer_names(typed, "", options, KIND_MACHINE_CLASS);
    else if (g_str_has_suffix(flag->name, "namespace"))
        offer_names(typed, "", options, KIND_NAMESPACE);
    return g_strv_contains(KEYS("FILE", "DIR"), choices[0]) ? OR_FILES : NO_FILES;
}

static void offer_flags(const char *typed, Command command) {
    for (const Flag *flag = flags; flag->name; flag++) {
        g_autofree char *name = g_strconcat("--", flag->name, NULL);
        if (flag->uses & (command ? command : PLUGIN_COMMANDS))
            offer(typed, name);
    }
}

/* `before` is the word before the one that is being typed. */
static const char *offer_word(const char *before, const char *typed, Options *options) {
    const char *rest = NULL;
    const Flag *flag = flag_find(before, &rest);
    if (flag && !*rest && flag->type != FLAG_BOOLEAN)
        return offer_values(typed, options, flag);
    flag = flag_find(typed, &rest);
    if (flag && *rest == '=')
        return offer_values(rest + 1, options, flag);
    if (*typed == '-')
        offer_flags(typed, options->command);
    else if (options->command == COMMAND_EXPLAIN && g_str_has_prefix(typed, POOL_PREFIX))
        offer_names(typed, POOL_PREFIX, options, KIND_MACHINE_DEPLOYMENT);
    else if (options->command == COMMAND_EXPLAIN && g_str_has_prefix(typed, NODE_PREFIX))
        offer_nodes(typed, options);
    else if (options->command & BULK_COMMANDS ||
             (options->command == COMMAND_EXPLAIN && !options->machine && !options->pool && !options->node))
        offer_names(typed, "", options, KIND_MACHINE);
    else if (options->command & CLASS_COMMANDS && !options->class_name)
        offer_names(typed, "", options, KIND_MACHINE_CLASS);
    else if (options->command & RECORD_COMMANDS)
        offer_records(typed, options);
    else if (options->command == COMMAND_RECORDS)
        offer(typed, "close");
    else if (options->command == COMMAND_COMPLETION && !options->shell)
        offer_each(typed, SHELLS);
    for (const CommandInfo *info = commands; info->name && !options->command; info++)
        if (!strchr(info->name, ' '))
            offer(typed, info->name);
    return NO_FILES;
}

void completion_answer(char **words) {
    g_auto(GStrv) done = g_strdupv(words);
    guint count = g_strv_length(done);
    g_autofree char *typed = count ? g_steal_pointer(&done[--count]) : g_strdup("");
    g_auto(Options) options = {0};
    options_parse(&options, done, NULL); /* an unfinished line is a usage error, and still tells what it has */
    puts(offer_word(count ? done[count - 1] : "", typed, &options));
}
