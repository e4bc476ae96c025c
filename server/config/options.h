/* The command line. */
#pragma once

#include "handlers/base/error.h"
#include "handlers/objects/policy.h"
#include "server/kubeconfig/kubeconfig.h"

typedef enum {
    COMMAND_SERVE = 1 << 0,
    COMMAND_STATUS = 1 << 1,
    COMMAND_EXPLAIN = 1 << 2,
    COMMAND_CHECK = 1 << 3,
    COMMAND_PRESERVE = 1 << 4,
    COMMAND_CERTS = 1 << 5,
    COMMAND_COMPLETION = 1 << 6,
    COMMAND_VERSION = 1 << 7,
    COMMAND_HISTORY = 1 << 8,
    COMMAND_ROLLBACK = 1 << 9,
    COMMAND_RECORDS = 1 << 10,
    COMMAND_CLOSE = 1 << 11,
    COMMAND_RECLAIM = 1 << 12,
    COMMAND_LOG = 1 << 13,
    COMMAND_WAKE = 1 << 14,
    COMMAND_RELEASE = 1 << 15,
} Command;

/* Those that an operator runs against a cluster. They follow the instance that they find there. */
#define PLUGIN_COMMANDS                                                                                                \
    (COMMAND_STATUS | COMMAND_EXPLAIN | COMMAND_CHECK | COMMAND_PRESERVE | COMMAND_HISTORY | COMMAND_ROLLBACK |        \
     COMMAND_RECORDS | COMMAND_CLOSE | COMMAND_RECLAIM | COMMAND_LOG | COMMAND_WAKE | COMMAND_RELEASE)

/* One use of a flag. */
typedef struct {
    const struct Flag *flag;
    const char *text;
} Setting;

/* A string is NULL when its flag has neither a value nor a default. */
typedef struct {
    Command command; /* 0 when none is given */
    bool help;       /* was asked for, and then nothing else counts */
    Policy policy;   /* without its namespaces, which need the kubeconfig: see Clusters */
    const char *control_kubeconfig, *target_kubeconfig, *target_context;
    Overrides overrides;
    const char *namespace, *state_namespace, *record_namespace;
    const char *shoot_server, *webhook_url, *owner_role;
    bool all_namespaces, leader_elect;
    const char *const *controllers;
    bool machine_controller, topology_controller;
    const char *bind_address;
    gint64 webhook_port, metrics_port;
    const char *cert_dir, *cert_secret, *client_ca_file;
    const char *const *hosts;
    gint64 cert_lifetime, shutdown_delay, burst;
    double qps;
    const char *mode, *log_format, *log_level, *output;
    const char *selector, *selected_pool, *selected_reason;
    const char *ignored; /* takes the flags of kubectl's that mean nothing here */
    bool watch, exit_code, stop, dry_run, all, wait, yes, no_headers;
    gint64 revision; /* 0 when none is given */
    gint64 request_timeout, preserve_for, since;
    const char *machine, *node, *pool, *class_name, *shell; /* the command's argument */
    const char *const *machines;                            /* the arguments of a command that takes several */
    bool pool_is_set;                                       /* a MachineSet names it, and not a MachineDeployment */
    GArray *settings;                                       /* of Setting, as given */
    GPtrArray *storage;                                     /* of the string vectors above */
} Options;

static inline bool options_select(const Options *options) {
    return options->selector || options->selected_pool || options->selected_reason;
}

/* Borrows `arguments`, which are those after the program's name. A failure is a usage error. */
bool options_parse(Options *options, char **arguments, GError **error);

/* Sets the fields that follow from others, after flags have been stored. */
bool options_derive(Options *options, GError **error);

bool options_have_target_per_namespace(const Options *options);

void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
