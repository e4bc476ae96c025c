#include "handlers/seed/shoot_status.h"

static const char *const MODES[] = {[MODE_OFF] = "off", [MODE_OBSERVE] = "observe", [MODE_ENFORCE] = "enforce", NULL};

const char *mode_name(Mode mode) { return MODES[mode]; }

bool mode_label_is_valid(const char *label) { return !*label || g_strv_contains(MODES, label); }

Mode mode_by_label(const char *label, const Policy *policy) {
    if (!*label)
        return policy->observe ? MODE_OBSERVE : MODE_ENFORCE;
    if (g_str_equal(label, MODES[MODE_OFF]))
        return MODE_OFF;
    return g_str_equal(label, MODES[MODE_ENFORCE]) ? MODE_ENFORCE : MODE_OBSERVE;
}

/* A shoot's owner can write the annotation, so it never raises the mode. */
static Mode highest_mode(const GardenerCluster *cluster, const Policy *policy) {
    return *cluster->mode ? mode_by_label(cluster->mode, policy) : MODE_ENFORCE;
}

static const char *why_off(const ShootStatusFacts *facts, const Policy *policy) {
    if (!facts->cluster || !facts->namespace)
        return "it has no shoot";
    if (!facts->cluster->has_workers)
        return "its shoot has no workers";
    if (facts->has_own_instance)
        return "it has an mcm-keeper of its own";
    if (highest_mode(facts->cluster, policy) == MODE_OFF)
        return "its Shoot's annotation " ANNOTATION_MODE " is off";
    return mode_by_label(facts->namespace->mode, policy) == MODE_OFF ? "its label " LABEL_MODE " is off" : NULL;
}

/* A shoot that leaves takes our rights away with the ManagedResource. If it was hibernated, it has no Nodes. */
static bool can_be_reached(const ShootStatusFacts *facts, ShootState state) {
    if (!facts->access || !*facts->access->token || !*facts->access->ca || state == SHOOT_HIBERNATED)
        return false;
    return state != SHOOT_LEAVING ||
           (facts->resource && !facts->resource->meta.deleted_at && !facts->cluster->is_hibernated);
}

ShootStatus shoot_status_decide(const ShootStatusFacts *facts, const Policy *policy) {
    ShootStatus status = {.why_off = why_off(facts, policy),
                          .state = facts->cluster ? facts->cluster->state : SHOOT_LEAVING,
                          .is_migrating = facts->cluster && facts->cluster->is_migrating,
                          .has_gone = !facts->cluster || !facts->namespace};
    if (facts->namespace && facts->namespace->meta.deleted_at)
        status.state = SHOOT_LEAVING;
    if (status.why_off)
        return status;
    Mode by_label = mode_by_label(facts->namespace->mode, policy);
    status.mode = MIN(by_label, highest_mode(facts->cluster, policy));
    status.is_lowered = status.mode < by_label;
    status.connects = can_be_reached(facts, status.state);
    return status;
}
