/* What an instance says of itself on its Lease, so that the commands need no flags. docs/formats.md has the form. */
#pragma once

#include "certs/x509.h"
#include "handlers/base/json_build.h"
#include "handlers/objects/object.h"
#include "handlers/reason.h"
#include "server/config/options.h"

/* In pairs, as one write passes them: /mutate, then /validate. */
typedef enum { WEBHOOK_STAMPS, WEBHOOK_CHECKS, WEBHOOK_CORDONS, WEBHOOK_NODE_CHECKS, WEBHOOK_COUNT } Webhook;

typedef enum { REACH_UNTRIED, REACH_YES, REACH_NO } Reach;
extern const char *const WEBHOOK_NAMES[WEBHOOK_COUNT]; /* as in the chart */

typedef enum { TARGET_IS_NONE, TARGET_IS_CONTROL, TARGET_IS_SEPARATE } TargetPlace;

/* What the leader has to say of a namespace in its Events. */
typedef enum {
    FINDINGS_UNTOLD, /* it has not looked yet, or cannot write them */
    FINDINGS_NONE,
    FINDINGS_SOME,
} FindingsState;

/* How the leader is doing. */
typedef struct {
    TargetPlace target;
    bool watches_nodes;
    bool lacks_pools; /* it cannot watch MachineSets or MachineDeployments */
    bool is_refused;  /* its last dry run on a Node */
    bool is_resting;  /* a shoot that is hibernated or leaving, and so is not expected to answer */
    bool is_unserved; /* a namespace of a seed that its instance leaves alone */
    bool is_lowered;  /* a shoot that observes by its annotation, whatever its namespace's label */
    Validity certificate;
    Reach reach[WEBHOOK_COUNT];
} Health;

/* `scope` is the namespace that it serves, or "" for all. */
cJSON *description_build(const Options *options, const char *scope, const Health *health);

/* Notes a Machine's reason if a command could not work it out, since it comes from the instance's own requests. */
void description_add_failure(cJSON *description, const Object *machine, Reason reason);

/* A seed's namespace is noted unless all is well with it. One in observe mode is not probed. */
void description_add_shoot(cJSON *description, const char *namespace, const Health *health, bool is_probed);

/* The first comes before any of the second, and says that each namespace which is not noted has no findings. */
void description_begin_findings(cJSON *description);
void description_add_findings(cJSON *description, const char *namespace, FindingsState state);

/* The rest takes a Lease's description, which may be absent. */

Health description_health(Json description);
Health description_health_in(Json description, const char *namespace, bool is_probed); /* of a seed's instance */
FindingsState description_findings(Json description, const char *namespace);
Reason description_failure(Json description, const Object *machine); /* REASON_SETTLED for none */
bool description_covers(Json description, const char *namespace);    /* its Machines, that is */

/* Whether both do the same work, and may therefore share a Lease. An absent description fits any. */
bool description_check_scope(Json ours, Json theirs, GError **error);

/* Stores the instance's settings in `options`, but for the flags that were given. `texts` keeps what that borrows. */
bool description_follow(Json description, Options *options, GStringChunk *texts, GError **error);
