#include "handlers/objects/json_build.h"
#include "handlers/objects/text.h"
#include "server/commands.h"
#include "server/flags.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>

#define EXIT_USAGE 2
#define MAX_ERROR 2000

static bool version_run(G_GNUC_UNUSED const Options *options, G_GNUC_UNUSED GError **error) {
    puts("mcm-keeper " MCM_KEEPER_VERSION);
    return true;
}

static const struct {
    const char *name, *help;
    Command command;
    CommandFunction *run;
} commands[] = {
    {"serve", "Run the webhook and the reconcile loop", COMMAND_SERVE, serve_run},
    {"status", "List the Machines that need attention, and the release records", COMMAND_STATUS, status_run},
    {"explain", "Say why a Machine is in its state, and what happens next", COMMAND_EXPLAIN, explain_run},
    {"certs", "Issue a CA and a serving certificate into a directory", COMMAND_CERTS, certs_run},
    {"version", "Print the version", COMMAND_VERSION, version_run},
};

static void print_usage(FILE *out) {
    fputs("mcm-keeper runs beside Gardener's machine-controller-manager.\n\n"
          "Usage: mcm-keeper COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].help);
    fputs("\nRun 'mcm-keeper COMMAND --help' for a command's flags.\n", out);
}

static void print_help(size_t index) {
    Command command = commands[index].command;
    printf("%s.\n\nUsage: mcm-keeper %s%s [FLAGS]\n\nFlags:\n  -h, --help\n      Show this text\n",
           commands[index].help, commands[index].name, command == COMMAND_EXPLAIN ? " MACHINE" : "");
    flags_print_help(command);
}

static void complain(const char *message) {
    g_autofree char *printable = text_printable(message, MAX_ERROR);
    fprintf(stderr, "mcm-keeper: %s\n", printable);
}

static int run(size_t index, char **arguments) {
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (!options_parse(&options, commands[index].command, arguments, &error)) {
        complain(error->message);
        fprintf(stderr, "Run 'mcm-keeper %s --help' for usage.\n", commands[index].name);
        return EXIT_USAGE;
    }
    if (options.help) {
        print_help(index);
        return EXIT_SUCCESS;
    }
    if (commands[index].run(&options, &error)) {
        if (fflush(stdout) == 0)
            return EXIT_SUCCESS;
        g_set_error(&error, INPUT_ERROR, 0, "cannot write the output");
    }
    complain(error->message);
    return EXIT_FAILURE;
}

int main(int count, char **arguments) {
    signal(SIGPIPE, SIG_IGN);
    /* cJSON would drop a field that it has no memory for, and that field could be a precondition. */
    cJSON_InitHooks(&(cJSON_Hooks){g_malloc, g_free});
    curl_global_init(CURL_GLOBAL_DEFAULT);

    if (count > 1 && g_str_equal(arguments[1], "--version"))
        arguments[1] = "version";
    const char *name = count < 2 ? "" : arguments[1];
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(name, commands[i].name))
            return run(i, arguments + 2);
    if (g_strv_contains(KEYS("help", "--help", "-h"), name)) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    g_autofree char *message =
        g_strdup_printf(*name == '-' ? "the command comes before \"%s\"" : "unknown command \"%s\"", name);
    if (*name)
        complain(message);
    print_usage(stderr);
    return EXIT_USAGE;
}
