#include "handlers/objects/json_build.h"
#include "handlers/objects/text.h"
#include "server/commands.h"

#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>

#define MAX_ERROR 2000

static void complain(const char *message) {
    g_autofree char *printable = text_printable(message, MAX_ERROR);
    fprintf(stderr, "mcm-keeper: %s\n", printable);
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
    Outcome outcome = info->run(&options, &error);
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
