#include "tests/unit/deletion/world.h"

#include "handlers/deletion/stand_in.h"
#include "handlers/objects/pod.h"

#define FINGERPRINT "0123456789abcdef"
#define STAND_IN "mcm-keeper-stand-in-" FINGERPRINT
#define CONTENT(user_data)                                                                                             \
    "{\"credentialsSecretRef\":{\"name\":\"credentials\",\"namespace\":\"shoot\"},\"secretRef\":{\"name\":"            \
    "\"" user_data "\",\"namespace\":\"shoot\"}}"
#define META(of_kind, named, finalizer)                                                                                \
    {                                                                                                                  \
        .kind = (of_kind), .namespace = "shoot", .name = (named), .uid = (named), .resource_version = "1",             \
        .generation = 1, .finalizers = "[\"" finalizer "\"]"                                                           \
    }
#define LONGEST_PLAY 400

const char *world_content(bool with_placeholder) { return with_placeholder ? CONTENT(STAND_IN) : CONTENT("user-data"); }

const char *world_stand_in_name(void) { return STAND_IN; }

World world_new(void) {
    World world = {
        .policy = unit_policy,
        .now = NOW,
        .machine = {.meta = META(KIND_MACHINE, "m", FINALIZER_MCM),
                    .class_name = "small",
                    .provider_id = "x:///zone/VM-1",
                    .node_name = "n",
                    .phase = "Running",
                    .unknown_class_kind = "",
                    .drain_timeout = DRAIN_TIMEOUT,
                    .wake = "",
                    .class_fingerprint = FINGERPRINT,
                    .earlier_fingerprint = "",
                    .created_fingerprint = FINGERPRINT,
                    .class_digest = "",
                    .class_uid = "small",
                    .original_class = "",
                    .stand_in_version = "",
                    .disowned_node = "",
                    .last_operation = "",
                    .release_asked_by = "",
                    .finalizer_removed_by = "",
                    .missing_secret = "",
                    .stamp = 1,
                    .class_stamp = 1},
        .class = {.meta = META(KIND_MACHINE_CLASS, "small", FINALIZER_MCM),
                  .content = world_content(false),
                  .fingerprint = {FINGERPRINT},
                  .earlier_fingerprint = "",
                  .stamp = 1},
        .stand_in = {.meta = META(KIND_MACHINE_CLASS, STAND_IN, FINALIZER_MCM),
                     .content = world_content(false),
                     .stand_in = true},
        .snapshot = {.meta = META(KIND_SNAPSHOT, "snapshot", ""), .content = world_content(false)},
        .node = {.meta = META(KIND_NODE, "n", FINALIZER_MCM_NODE), .vm = "vm-1", .machine_name = ""},
        .has_class = true,
        .has_snapshot = true,
        .has_node = true,
        .has_credentials = true,
        .has_user_data = true,
        .releases = {{.first_lapse = NOW + DAY}, {.first_lapse = NOW + DAY}},
        .mcm.state = MCM_ALIVE,
    };
    world.machine.meta.deleted_at = DELETED_AT;
    return world;
}

static Record record = {.meta = META(KIND_RECORD, "record", ""), .node_doubt = "", .provider_id = "x:///kept"};
static Machine vm_user = {.meta = META(KIND_MACHINE, "alive", FINALIZER_MCM)};
static Pod pods[] = {{.meta = META(KIND_POD, "app", "")}, {.meta = META(KIND_POD, "agent", ""), .stays_on_node = true}};

static bool is_this_machines(const World *world) {
    return g_str_equal(world->node.vm, "vm-1") || g_str_equal(world->node.machine_name, "m");
}

static void tell_of_secrets(const World *world, OrphanFacts *facts) {
    const char *content = orphan_facts_content(facts);
    if (!content)
        return;
    facts->secrets = class_secrets_of(content, "shoot");
    facts->credentials_gone = !world->has_credentials;
    facts->user_data_gone =
        !(g_str_equal(facts->secrets.user_data, STAND_IN) ? world->has_placeholder : world->has_user_data);
    facts->placeholder_exists = world->has_placeholder;
}

static void tell_of_target(World *world, OrphanFacts *facts, GPtrArray *listed) {
    const Freshness *known = facts->known;
    if (world->target == TARGET_FAILS && known[FACT_NODE])
        facts->target_fault = "no answer";
    if (world->target == TARGET_ANSWERS && known[FACT_NODE] && world->has_node &&
        (*world->machine.node_name || is_this_machines(world)))
        facts->node = &world->node;
    facts->has_other_claimant =
        known[FACT_OTHER_CLAIMANT] && world->has_other_claimant && (facts->node || *world->machine.node_name);
    if (known[FACT_PODS] && facts->node) {
        facts->pods = listed;
        if (world->pods != PODS_NONE)
            g_ptr_array_add(listed, &pods[world->pods == PODS_OF_DAEMON_SET]);
    }
}

/* Tells nothing that has not been asked for, so a decision that forgets to ask goes wrong. The facts are borrowed. */
static void decide_knowing(World *world, const Freshness *known, Evictions *evictions, Plan *plan) {
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    MachineClass *stand_in = world->has_stand_in ? &world->stand_in : NULL;
    OrphanFacts facts = {
        .now = world->now,
        .has_target = world->target != TARGET_NONE,
        .memory = {.paused_at = world->paused_at, .blocked_at = world->blocked_at, .evictions = evictions},
        .machine = &world->machine};
    memcpy(facts.known, known, sizeof facts.known);
    facts.class = machine_names_stand_in(&world->machine) ? stand_in : world->has_class ? &world->class : NULL;
    facts.published.class = facts.class;
    facts.stand_in = known[FACT_STAND_IN] ? stand_in : NULL;
    facts.snapshot =
        known[FACT_SNAPSHOT] && world->has_snapshot && !orphan_facts_content(&facts) ? &world->snapshot : NULL;
    facts.stand_in_name = snapshot_stand_in_name(FINGERPRINT);
    facts.uses_earlier =
        known[FACT_SNAPSHOT] && !world->has_class && !world->has_snapshot && *world->machine.earlier_fingerprint;
    facts.substitute = facts.uses_earlier ? (char *)world_content(false) : NULL;
    if (known[FACT_SECRETS])
        tell_of_secrets(world, &facts);
    record.trigger = world->trigger;
    facts.vm_user = known[FACT_VM_USER] && world->vm_is_in_use ? &vm_user : NULL;
    g_autoptr(GPtrArray) other_vms = g_ptr_array_new();
    if (known[FACT_OTHER_VMS] && world->has_kept_vm && !facts.stand_in && !facts.credentials_gone &&
        !world->terminating)
        g_ptr_array_add(other_vms, &record);
    facts.other_vms = other_vms;
    facts.record = known[FACT_RECORD] && world->recorded ? &record : NULL;
    facts.namespace_terminating = known[FACT_NAMESPACE] && world->terminating;
    facts.record_namespace_terminating = known[FACT_RECORD_NAMESPACE] && world->terminating;
    tell_of_target(world, &facts, listed);
    facts.releases = known[FACT_RELEASES] ? world->releases : (Releases){0};
    facts.mcm = known[FACT_MCM] ? world->mcm : (McmReport){0};
    orphan_decide(&facts, &world->policy, plan);
    if (facts.pods)
        evictions_begin(evictions, facts.pods, world->machine.drain_since);
    class_secrets_clear(&facts.secrets);
}

static void decide(World *world, Evictions *evictions, Plan *plan) {
    Freshness known[FACT_COUNT] = {[FACT_MACHINE] = READ_CACHED, [FACT_CLASS] = READ_CACHED};
    for (bool lacks = true; lacks;) {
        plan_clear(plan);
        decide_knowing(world, known, evictions, plan);
        lacks = false;
        for (Fact fact = 0; fact < FACT_COUNT; fact++) {
            lacks |= plan->needs[fact] && !known[fact];
            known[fact] = MAX(known[fact], plan->needs[fact]);
        }
    }
}

static void require(World *world, bool rule) { world->broke_a_rule |= !rule; }

static bool rests_on(const Plan *plan, const Fact *facts) {
    while (*facts != FACT_COUNT && plan->needs[*facts] == READ_LIVE)
        facts++;
    return *facts == FACT_COUNT;
}

/* Does what the patch does to an annotation. Returns whether it sets one. */
static bool set_text(const Write *write, const char *key, const char **field) {
    const cJSON *value = unit_writes(write, KEYS("metadata", "annotations", key));
    if (value)
        *field = cJSON_IsString(value) ? g_intern_string(value->valuestring) : "";
    return cJSON_IsString(value);
}

static bool set_time(const Write *write, const char *key, gint64 *field) {
    const cJSON *value = unit_writes(write, KEYS("metadata", "annotations", key));
    g_autofree char *text = value ? cJSON_PrintUnformatted(value) : NULL;
    if (value)
        *field = time_from_json(json_trusted(text));
    return cJSON_IsString(value);
}

/* MCM goes to the Node that the label names, when it is woken and when the Machine vanishes. */
static bool label_names_anothers_node(const World *world) {
    if (!*world->machine.node_name)
        return false;
    if (!world->has_node || world->target == TARGET_NONE || (!*world->node.vm && !*world->node.machine_name))
        return world->has_other_claimant && (world->machine.task != TASK_DRAIN || !world->machine.reconcile_requested);
    return !is_this_machines(world);
}

static void release(World *world, const Plan *plan) {
    if (world->vm_is_in_use)
        require(world, !world->recorded && world->machine.release_now &&
                           rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_VM_USER)));
    else
        require(world, world->recorded && rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_NODE, FACT_RECORD)));
    require(world, world->machine.release_now || world->trigger == TRIGGER_AUTOMATIC);
    bool node_may_exist = world->has_node || world->has_other_claimant || world->target != TARGET_ANSWERS;
    require(world, !*world->machine.node_name || !node_may_exist || world->node.meta.deleted_at);
    world->did |= DID_RELEASE;
}

static void patch_machine(World *world, const Plan *plan) {
    const Write *write = plan->write;
    Machine *machine = &world->machine;
    if (unit_writes(write, KEYS("metadata", "finalizers")))
        release(world, plan);
    if (unit_writes(write, KEYS(WAKE_PATH))) {
        require(world, plan->wakes && !label_names_anothers_node(world) && !world->recorded);
        require(world, !*machine->node_name || rests_on(plan, FACTS(FACT_NODE)));
        world->did |= DID_WAKE;
    }
    if (unit_writes(write, KEYS("spec", "class", "name"))) {
        require(world, world->has_stand_in && world->stand_in.stand_in && rests_on(plan, FACTS(FACT_CLASS)));
        machine->class_name = STAND_IN;
    }
    const cJSON *timeout = unit_writes(write, KEYS("spec", "drainTimeout"));
    if (timeout) {
        require(world, duration_parse(timeout->valuestring, &world->extended_to, NULL) &&
                           unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_ORIGINAL_DRAIN_TIMEOUT)));
        world->did |= DID_EXTEND;
    }
    if (set_text(write, ANNOTATION_DISOWNED_NODE, &machine->disowned_node)) {
        require(world, cJSON_IsNull(unit_writes(write, KEYS("metadata", "labels", LABEL_NODE))));
        machine->node_name = "";
        world->did |= DID_DISOWN;
    }
    if (cJSON_IsString(unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_EARLIER_SNAPSHOT_USED)))) {
        require(world, !world->has_snapshot && world->mcm.state == MCM_ALIVE &&
                           rests_on(plan, FACTS(FACT_CLASS, FACT_SNAPSHOT)));
        machine->earlier_snapshot_used = true;
    }
    machine->reconcile_requested &= !unit_writes(write, KEYS("metadata", "annotations", ANNOTATION_OPERATION));
    set_text(write, ANNOTATION_STAND_IN, &machine->stand_in_version);
    set_text(write, ANNOTATION_ORIGINAL_CLASS, &machine->original_class);
    set_time(write, ANNOTATION_DETACH_SINCE, &machine->detach_since);
    set_time(write, ANNOTATION_DRAIN_CHECKED_AT, &machine->drain_checked_at);
    world->did |= set_text(write, ANNOTATION_MISSING_SECRET, &machine->missing_secret) ? DID_NOTE_SECRET : 0;
    world->did |= set_time(write, ANNOTATION_ORPHAN_SINCE, &machine->orphan_since) ? DID_GRACE : 0;
    world->did |= set_time(write, ANNOTATION_DRAIN_SINCE, &machine->drain_since) ? DID_CLOCK : 0;
}

static void write_stand_in(World *world, const Write *write) {
    const cJSON *secret = unit_writes(write, KEYS("secretRef", "name")); /* found only where the plan has set it */
    require(world,
            world->mcm.state == MCM_ALIVE && g_str_equal(write->name, STAND_IN) && (!secret || world->has_placeholder));
    require(world,
            write->verb == WRITE_CREATE ? !world->has_stand_in && !world->terminating : world->stand_in.stand_in);
    world->has_stand_in = true;
    world->stand_in.content = world_content(secret != NULL);
    world->stand_in.meta.generation++;
    world->did |= write->verb == WRITE_CREATE ? DID_STAND_IN : DID_REPAIR;
}

static void write_to_target(World *world, const Plan *plan, Evictions *evictions) {
    const Write *write = plan->write;
    require(world, world->recorded && is_this_machines(world));
    require(world, world->machine.release_now || world->mcm.state == MCM_ALIVE);
    require(world, write->dry_run || rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_NODE)));
    if (write->verb == WRITE_EVICT) {
        require(world, world->node.cordon != CORDON_NONE && world->pods != PODS_OF_DAEMON_SET);
        world->did |= DID_EVICT;
        if (world->pods == PODS_GUARDED)
            evictions_note(evictions, write->uid, EVICTION_REFUSED, NULL, world->now);
        else
            world->pods = PODS_NONE;
    } else if (write->verb == WRITE_DELETE) {
        require(world, rests_on(plan, FACTS(FACT_OTHER_CLAIMANT, FACT_RECORD)) &&
                           unit_writes(write, KEYS("preconditions", "uid")));
        world->has_node = false;
        world->node_deleted_at = world->now;
        world->did |= DID_DELETE_NODE;
    } else if (unit_writes(write, KEYS("spec", "unschedulable"))) {
        require(world, !world->machine.drain_since);
        world->node.cordon = CORDON_FOREIGN;
        world->did |= DID_CORDON;
    } else {
        world->node.meta.finalizers = "[]";
    }
}

static void apply(World *world, const Plan *plan, Evictions *evictions) {
    const Write *write = plan->write;
    require(world, !world->machine.paused);
    require(world, write->verb != WRITE_PATCH || unit_writes(write, KEYS("metadata", "resourceVersion")));
    switch (write->kind) {
    case KIND_MACHINE: patch_machine(world, plan); break;
    case KIND_MACHINE_CLASS: write_stand_in(world, write); break;
    case KIND_SECRET:
        require(world, world->mcm.state == MCM_ALIVE && !world->has_placeholder && !world->terminating);
        world->has_placeholder = true;
        world->did |= DID_PLACEHOLDER;
        break;
    case KIND_RECORD:
        require(world,
                rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS)) && world->recorded == (write->verb == WRITE_DELETE));
        world->recorded = !world->recorded;
        world->trigger = world->machine.release_now ? TRIGGER_OPERATOR : TRIGGER_AUTOMATIC;
        world->did |= world->recorded ? DID_RECORD : DID_CANCEL;
        break;
    default: write_to_target(world, plan, evictions);
    }
}

void world_play(World *world, gint64 duration) {
    g_auto(Evictions) evictions = {0};
    gint64 end = world->now + duration;
    for (int turn = 0; !(world->did & DID_RELEASE); turn++) {
        g_auto(Plan) plan = {0};
        decide(world, &evictions, &plan);
        world->rests_at = plan.reason;
        world->is_orphan = plan.is_orphan;
        require(world, turn < LONGEST_PLAY && (!plan.recheck_at || plan.recheck_at > world->now));
        if (world->broke_a_rule || (!plan.write && (!plan.recheck_at || plan.recheck_at > end)))
            return;
        if (plan.write)
            apply(world, &plan, &evictions);
        else /* a minute at least, which every wait is a multiple of */
            world->now = MAX(plan.recheck_at, world->now + MINUTE);
    }
}
