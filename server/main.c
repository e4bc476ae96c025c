#include "handlers/base/json_build.h"
#include "handlers/base/text.h"
#include "server/base/commit.h"
#include "server/cli/commands.h"
#include "server/serve.h"

#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>

#define MAX_ERROR 2000

static void complain(const char *message) {
    g_autofree char *printable = text_printable(message, MAX_ERROR);
    fprintf(stderr, "mcm-keeper: %s\n", printable);
}

static Outcome run_command(const Options *options, GError **error) {
    switch (options->command) {
    case COMMAND_SERVE: return serve_run(options, error);
    case COMMAND_STATUS: return status_run(options, error);
    case COMMAND_EXPLAIN: return explain_run(options, error);
    case COMMAND_CHECK: return check_run(options, error);
    case COMMAND_LOG: return log_run(options, error);
    case COMMAND_WAKE: return wake_run(options, error);
    case COMMAND_RELEASE: return release_run(options, error);
    case COMMAND_PRESERVE: return preserve_run(options, error);
    case COMMAND_HISTORY: return history_run(options, error);
    case COMMAND_ROLLBACK: return rollback_run(options, error);
    case COMMAND_RECORDS: return records_run(options, error);
    case COMMAND_CLOSE: return records_close_run(options, error);
    case COMMAND_RECLAIM: return reclaim_run(options, error);
    case COMMAND_CERTS: return certs_run(options, error);
    case COMMAND_COMPLETION: return completion_run(options, error);
    case COMMAND_VERSION: printf("mcm-keeper " MCM_KEEPER_VERSION " (commit %s)\n", BUILD_COMMIT);
    }
    return OUTCOME_DONE;
}

static Outcome run(char **arguments) {
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    bool parsed = options_parse(&options, arguments, &error);
    if (options.help && (parsed || options.command)) {
        command_print_help(options.command, stdout);
        return OUTCOME_DONE;
    }
    const CommandInfo *info = command_info(options.command);
    if (!parsed) {
        complain(error->message);
        if (options.command)
            fprintf(stderr, "Run 'mcm-keeper %s --help' for usage.\n", info->name);
        else
            command_print_help(0, stderr);
        return OUTCOME_USAGE;
    }
    Outcome outcome = run_command(&options, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        g_set_error(&error, INPUT_ERROR, 0, "cannot write the output");
    if (!error)
        return outcome;
    complain(error->message);
    return OUTCOME_FAILED;
}

int main(int count, char **arguments) {
    signal(SIGPIPE, SIG_IGN);
    /* cJSON would drop a field that it has no memory for, and that field could be a precondition. */
    cJSON_InitHooks(&(cJSON_Hooks){g_malloc, g_free});
    curl_global_init(CURL_GLOBAL_DEFAULT);
    /* Informers trim the heap. Where malloc is replaced, as by a sanitizer, the first trim sets glibc's own
     * allocator up, which two threads must not do at once. */
    malloc_trim(0);

    if (count < 1)
        return OUTCOME_USAGE;
    if (g_str_has_suffix(arguments[0], "kubectl_complete-mcm_keeper")) /* kubectl runs this to complete a plugin */
        completion_answer(arguments + 1);
    else if (g_strcmp0(arguments[1], "__complete") == 0)
        completion_answer(arguments + 2);
    else
        return (int)run(arguments + 1);
    return OUTCOME_DONE;
}
