#include "handlers/reconcile/pulse.h"

void pulse_observe(Pulse *pulse, const Lease *lease, gint64 asked_at, gint64 answered_at) {
    bool first = !pulse->duration, held = lease && !lease->released;
    bool renewed = !first && held && lease->renew_time && lease->renew_time != pulse->renew_time;
    if (renewed)
        pulse->renewed_after = pulse->read_at;
    if (first || renewed)
        pulse->unchanged_since = answered_at;
    if (lease)
        pulse->renew_time = lease->renew_time;
    if (held || first)
        pulse->duration = held ? lease->duration : DEFAULT_LEASE_DURATION;
    pulse->held = held;
    pulse->read_at = asked_at;
}

bool pulse_is_silent(const Pulse *pulse) {
    return pulse->duration && pulse->read_at - pulse->unchanged_since >= pulse->duration;
}

McmState pulse_state(const Pulse *pulse, gint64 first_seen, gint64 now) {
    if (!pulse->duration)
        return MCM_UNPROVEN;
    if (!pulse->held || pulse_is_silent(pulse))
        return MCM_DOWN;
    bool proven = pulse->renewed_after && pulse->renewed_after >= first_seen;
    return proven && now - pulse->renewed_after < pulse->duration ? MCM_ALIVE : MCM_UNPROVEN;
}

/* A proof is two intervals old before the next replaces it, so a third of the duration keeps it unbroken. */
gint64 pulse_interval(const Pulse *pulse, bool awaited) {
    gint64 duration = pulse->duration ? MIN(pulse->duration, DEFAULT_LEASE_DURATION) : DEFAULT_LEASE_DURATION;
    return awaited ? MIN(SECOND, duration / 5) : duration / 3;
}
