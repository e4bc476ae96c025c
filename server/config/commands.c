#include "server/config/commands.h"

#include "server/config/flags.h"

#define SELECTION " MACHINE...|-l SELECTOR|--pool NAME|--reason REASON"

// clang-format off
const CommandInfo commands[] = {
    {"status", "", COMMAND_STATUS, "List the pools and Machines that need attention",
     "  kubectl mcm-keeper status -n shoot--dev--app\n"
     "  kubectl mcm-keeper status -A --watch\n"
     "  kubectl mcm-keeper status -A --reason DrainBlocked -o name | xargs -L1 kubectl describe\n"
     "  kubectl mcm-keeper status -l name=pool-a -o json --exit-code\n"},
    {"explain", " MACHINE|node/NAME|machinedeployment/NAME", COMMAND_EXPLAIN,
     "Say why a Machine or a pool is in its state, or why a Machine has gone",
     "  kubectl mcm-keeper explain machinedeployment/pool-a-z1 -n shoot--dev--app\n"
     "  kubectl mcm-keeper explain worker-1 -n shoot--dev--app\n"
     "  kubectl mcm-keeper explain node/ip-10-250-3-17 --target-context shoot -o yaml\n"},
    {"log", "", COMMAND_LOG, "List the Machines that have gone, and what mcm-keeper has done",
     "  kubectl mcm-keeper log -n shoot--dev--app --since 12h\n"
     "  kubectl mcm-keeper log --pool pool-a-z1 -o wide\n"
     "  kubectl mcm-keeper log -A --since 2d -o json\n"},
    {"check", "", COMMAND_CHECK, "Check that mcm-keeper, its webhooks and MCM are working",
     "  kubectl mcm-keeper check -n shoot--dev--app\n"
     "  kubectl mcm-keeper check -A\n"},
    {"wake", SELECTION, COMMAND_WAKE, "Have MCM reconcile Machines now",
     "  kubectl mcm-keeper wake worker-1 worker-2 -n shoot--dev--app\n"
     "  kubectl mcm-keeper wake --reason CreationFailing --dry-run\n"},
    {"release", SELECTION, COMMAND_RELEASE, "Have mcm-keeper let orphans go now, without deleting their VMs",
     "  kubectl mcm-keeper release worker-1 -n shoot--dev--app\n"
     "  kubectl mcm-keeper release --reason ReleaseLimitReached --yes\n"},
    {"preserve", SELECTION, COMMAND_PRESERVE, "Start, extend or end the preservation of Machines",
     "  kubectl mcm-keeper preserve worker-1 --for 12h\n"
     "  kubectl mcm-keeper preserve --pool pool-a-z1 --for 3d\n"
     "  kubectl mcm-keeper preserve worker-1 --stop\n"},
    {"history", " CLASS", COMMAND_HISTORY, "Show who changed which fields of a MachineClass",
     "  kubectl mcm-keeper history pool-a-z1 -n shoot--dev--app -o wide\n"
     "  kubectl mcm-keeper history pool-a-z1 --revision 3 | kubectl apply -f -\n"},
    {"rollback", " CLASS", COMMAND_ROLLBACK, "Give a MachineClass the content of an earlier revision",
     "  kubectl mcm-keeper rollback pool-a-z1 --dry-run\n"
     "  kubectl mcm-keeper rollback pool-a-z1 --to-revision 3\n"},
    {"records", "", COMMAND_RECORDS, "List the VMs that may have outlived their Machines",
     "  kubectl mcm-keeper records -n shoot--dev--app\n"
     "  kubectl mcm-keeper records -A -o json\n"},
    {"records close", " MACHINE...|--all", COMMAND_CLOSE, "Delete the records of VMs that you have dealt with",
     "  kubectl mcm-keeper records close worker-1 worker-2\n"
     "  kubectl mcm-keeper records close --all --dry-run\n"},
    {"reclaim", " MACHINE...|--all", COMMAND_RECLAIM, "Have MCM delete the VMs of records",
     "  kubectl mcm-keeper reclaim worker-1 -n shoot--dev--app\n"
     "  kubectl mcm-keeper reclaim worker-1 --class pool-a-z1\n"
     "  kubectl mcm-keeper reclaim --all --dry-run\n"},
    {"serve", "", COMMAND_SERVE, "Run the webhook and the reconcile loop",
     "  mcm-keeper serve -n shoot--dev--app --cert-secret mcm-keeper-certs --mode observe\n"},
    {"certs", "", COMMAND_CERTS, "Issue a CA and a serving certificate into a directory",
     "  mcm-keeper certs --cert-dir tls --host mcm-keeper.default.svc --host 127.0.0.1\n"},
    {"completion", " SHELL", COMMAND_COMPLETION, "Print the completion script for bash, zsh or fish",
     "  source <(mcm-keeper completion bash)\n"
     "  mcm-keeper completion fish | source\n"},
    {"version", "", COMMAND_VERSION, "Print the version and the commit", "  mcm-keeper version\n"},
    {0},
};
// clang-format on

const CommandInfo *command_info(Command command) {
    const CommandInfo *info = commands;
    while (info->name && info->command != command)
        info++;
    return info;
}

static void print_commands(FILE *out) {
    fputs("mcm-keeper runs beside Gardener's machine-controller-manager.\n\n"
          "Usage: mcm-keeper COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (const CommandInfo *info = commands; info->name; info++)
        fprintf(out, "  %-15s%s\n", info->name, info->help);
    fputs("\nRun 'mcm-keeper COMMAND --help' for a command's flags.\n", out);
}

static void print_flag(const Flag *flag, FILE *out) {
    fputs("  ", out);
    if (flag->letter)
        fprintf(out, "-%c, ", flag->letter);
    fprintf(out, "--%s=%s\n      %s", flag->name, flag->form, flag->help);
    if (flag->fallback)
        fprintf(out, " (default: %s)", flag->fallback);
    fputc('\n', out);
}

void command_print_help(Command command, FILE *out) {
    const CommandInfo *info = command_info(command);
    if (!info->name) {
        print_commands(out);
        return;
    }
    fprintf(out, "%s.\n\nUsage: mcm-keeper %s%s [FLAGS]\n\nExamples:\n%s\nFlags:\n  -h, --help\n      Show this text\n",
            info->help, info->name, info->argument, info->examples);
    for (const Flag *flag = flags; flag->name; flag++)
        if (flag->uses & command)
            print_flag(flag, out);
    if (command & PLUGIN_COMMANDS)
        fputs("\nSettings come from the running instance. The flags of 'serve' override them.\n", out);
}
