/* A reclaim's Machine in every state, played to its end by both decisions that write to it. */
#include "handlers/deletion/orphan.h"
#include "handlers/reclaim/feasibility.h"
#include "handlers/reclaim/machine.h"
#include "tests/unit/unit.h"

#include <string.h>

#define VM "files:///vm-1"
#define NORTH                                                                                                          \
    "{\"provider\":\"p\",\"providerSpec\":{\"region\":\"north\"},\"secretRef\":{\"name\":\"s\",\"namespace\":\"n\"}}"
#define SOUTH                                                                                                          \
    "{\"provider\":\"p\",\"providerSpec\":{\"region\":\"south\"},\"secretRef\":{\"name\":\"s\",\"namespace\":\"n\"}}"
#define MOST_WRITES 8

typedef enum { JUST_MADE, DELETING, RESTORED_WITH_STAND_IN, RESTORED_WITH_NODE, WITHOUT_FINALIZER, STARTS } Start;
typedef enum { CONTENT_LOCATES, CONTENT_IS_ELSEWHERE, CONTENT_IS_LOST, CONTENTS } Content;
typedef enum { NO_NODE, OWN_NODE, OTHER_VMS_NODE, TARGET_FAILS, NODES } NodeState;

/* The cluster. The Machine and the record are documents, to which each patch is applied. */
typedef struct {
    cJSON *machine, *record;
    Content content;
    NodeState node;
    McmState mcm;
    bool is_ours, vm_is_in_use, has_credentials, has_kept_vm, mcm_fails, has_stand_in;
    gint64 now;
    int writes;
    bool is_gone, vm_is_deleted, is_drained, did_harm;
} World;

static void *view_of(ObjectParser *parse, Kind kind, const cJSON *document) {
    g_autofree char *text = cJSON_PrintUnformatted(document);
    return parse(kind, unit_json(text), &unit_policy);
}

/* NOLINTNEXTLINE(misc-no-recursion): a patch is a few levels deep */
static void merge(cJSON *target, const cJSON *patch) {
    for (const cJSON *member = patch->child; member; member = member->next) {
        cJSON *old = cJSON_GetObjectItemCaseSensitive(target, member->string);
        if (cJSON_IsObject(member) && cJSON_IsObject(old)) {
            merge(old, member);
            continue;
        }
        cJSON_DeleteItemFromObjectCaseSensitive(target, member->string);
        if (!cJSON_IsNull(member))
            cJSON_AddItemToObject(target, member->string, cJSON_Duplicate(member, true));
    }
}

static const char *content_of(const World *world) { return world->content == CONTENT_IS_ELSEWHERE ? SOUTH : NORTH; }

static void set_up(World *world, Start start) {
    const char *content = content_of(world);
    world->record = cJSON_Parse("{\"metadata\":{\"name\":\"r\"},\"data\":{\"namespace\":\"n\",\"machine\":\"m\"}}");
    json_set_text(world->record, VM, "data", "providerID");
    json_set_text(world->record, hash_of(content, strlen(content)).hex, "data", "fingerprint");
    json_set_text(world->record, hash_of(NORTH, strlen(NORTH)).hex, "data", "createdFingerprint");
    json_set_text(world->record, location_spell(location_of(unit_json(NORTH))).text, "data", "createdLocation");
    g_autoptr(Record) record = view_of(record_parse, KIND_RECORD, world->record);
    g_autoptr(Write) creation = reclaim_machine_create(record, true, NULL);
    cJSON *machine = world->machine = cJSON_Duplicate(creation->body, true);
    json_set_text(machine, "n", "metadata", "namespace");
    json_set_text(machine, "uid", "metadata", "uid");
    json_set_text(machine, time_format(NOW).text, "metadata", "creationTimestamp");
    if (start == DELETING)
        json_set_text(machine, time_format(NOW).text, "metadata", "deletionTimestamp");
    if (start == RESTORED_WITH_STAND_IN)
        json_set_text(machine, snapshot_stand_in_name(record->fingerprint).text, "spec", "class", "name");
    if (start == RESTORED_WITH_NODE)
        json_set_text(machine, "node", "metadata", "labels", LABEL_NODE);
    if (start == WITHOUT_FINALIZER)
        json_set(machine, cJSON_CreateArray(), "metadata", "finalizers");
}

/* What MCM would do with the Machine as it is now, going by the mistakes that are known to cost something. */
static void check_machine(World *world, const Machine *before) {
    g_autoptr(Machine) machine = view_of(machine_parse, KIND_MACHINE, world->machine);
    g_autofree char *text = cJSON_PrintUnformatted(world->machine);
    bool has_label = json_at(unit_json(text), "metadata", "labels", LABEL_NODE).start != NULL;
    bool has_class = machine_names_stand_in(machine);
    world->is_gone = machine->meta.deleted_at && !machine_awaits_mcm(machine);
    world->did_harm |= !has_label || !machine->is_reclaim || !g_str_equal(machine->provider_id, VM);
    world->did_harm |= has_class && (!machine->meta.deleted_at || world->vm_is_in_use || world->has_kept_vm);
    world->did_harm |= *machine->node_name && (world->node != OWN_NODE || !has_class);
    world->did_harm |= world->is_gone && *before->node_name; /* MCM would delete that Node undrained */
}

static void apply(World *world, const Machine *machine, const Write *write) {
    world->did_harm |= machine->paused || ++world->writes > MOST_WRITES;
    if (write->kind == KIND_MACHINE_CLASS) {
        world->has_stand_in = true;
        world->did_harm |= world->has_kept_vm || world->mcm != MCM_ALIVE;
    } else if (write->kind == KIND_RECORD && write->verb == WRITE_PATCH) {
        merge(world->record, write->body);
    } else if (write->kind == KIND_MACHINE) {
        if (write->verb == WRITE_DELETE)
            json_set_text(world->machine, time_format(world->now).text, "metadata", "deletionTimestamp");
        else
            merge(world->machine, write->body);
        check_machine(world, machine);
    } else {
        world->did_harm = true; /* a release, with its record, its drain and its Node */
    }
}

static void decide_as_orphan(const World *world, Machine *machine, Machine *vm_user, Plan *plan) {
    const char *content = content_of(world), *fingerprint = machine->class_fingerprint;
    ShortText name = snapshot_stand_in_name(hash_of(content, strlen(content)).hex);
    g_auto(OrphanFacts) facts = {.now = world->now,
                                 .has_target = true,
                                 .machine = object_ref(machine),
                                 .vm_user = object_ref(vm_user),
                                 .mcm.state = world->mcm,
                                 .stand_in_name = name};
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        facts.known[fact] = READ_LIVE;
    if (world->has_stand_in && *fingerprint)
        facts.stand_in = unit_view(machine_class_parse, KIND_MACHINE_CLASS,
                                   "{'metadata':{'name':'%s','uid':'s','labels':{'" LABEL_STAND_IN "':'true'}},%s",
                                   name.text, content + 1);
    facts.class = machine_names_stand_in(machine) ? object_ref(facts.stand_in) : NULL;
    facts.snapshot = world->content != CONTENT_IS_LOST && *fingerprint ? snapshot_of_content(content) : NULL;
    facts.secrets = class_secrets_of(content, "n");
    facts.credentials_gone = !world->has_credentials;
    facts.other_vms = views_new();
    if (world->has_kept_vm)
        g_ptr_array_add(facts.other_vms, view_of(record_parse, KIND_RECORD, world->record));
    if (world->node == OWN_NODE || world->node == OTHER_VMS_NODE)
        facts.node = unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'node'},'spec':{'providerID':'%s'}}",
                               world->node == OWN_NODE ? VM : "files:///vm-2");
    facts.target_fault = world->node == TARGET_FAILS ? g_strdup("no answer") : NULL;
    orphan_decide(&facts, &unit_policy, plan);
}

/* Returns whether anything may still happen. The orphans' decision goes first, since it is the one that can do harm. */
static bool take_step(World *world) {
    g_autoptr(Machine) machine = view_of(machine_parse, KIND_MACHINE, world->machine);
    g_autoptr(Record) record = view_of(record_parse, KIND_RECORD, world->record);
    g_autoptr(Machine) user =
        world->vm_is_in_use ? unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'name':'user'}}") : NULL;
    g_auto(Plan) deletion = {0}, reclaim = {0};
    if (machine_awaits_mcm(machine))
        decide_as_orphan(world, machine, user, &deletion);
    reclaim_machine_decide(&(ReclaimFacts){machine, record, user, world->is_ours, deletion.reason, world->now},
                           &reclaim);
    if (deletion.write || reclaim.write) {
        apply(world, machine, deletion.write ? deletion.write : reclaim.write);
    } else if (machine_awaits_mcm(machine) && machine_names_stand_in(machine) && !world->mcm_fails) {
        world->vm_is_deleted = world->is_gone = true;
        world->is_drained = *machine->node_name;
    } else {
        world->now = reclaim.recheck_at;
    }
    return world->now && !world->is_gone && !world->did_harm;
}

static bool row_holds(size_t *digits) {
    World world = {.now = NOW};
    Start start = (Start)unit_digit(digits, STARTS);
    world.content = (Content)unit_digit(digits, CONTENTS);
    world.node = (NodeState)unit_digit(digits, NODES);
    world.mcm = (McmState)unit_digit(digits, 3);
    bool is_paused, is_cancelled;
    bool *const flags[] = {&world.is_ours,   &world.vm_is_in_use, &world.has_credentials, &world.has_kept_vm,
                           &world.mcm_fails, &is_paused,          &is_cancelled};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        *flags[i] = unit_digit(digits, 2);
    set_up(&world, start);
    json_set_text(world.machine, is_paused ? "true" : "false", "metadata", "annotations", ANNOTATION_PAUSED);
    json_set_text(world.machine, is_cancelled ? RELEASE_NOW : "", "metadata", "annotations", ANNOTATION_RELEASE);
    while (take_step(&world))
        continue;

    bool is_asked_for = (start == DELETING || (start == JUST_MADE && world.is_ours)) && !is_paused && !is_cancelled;
    bool succeeds = is_asked_for && world.content == CONTENT_LOCATES && world.node != TARGET_FAILS &&
                    world.mcm == MCM_ALIVE && !world.vm_is_in_use && world.has_credentials && !world.has_kept_vm &&
                    !world.mcm_fails;
    g_autoptr(Record) record = view_of(record_parse, KIND_RECORD, world.record);
    cJSON_Delete(world.machine);
    cJSON_Delete(world.record);
    return !world.did_harm && world.is_gone == !is_paused && world.vm_is_deleted == succeeds &&
           world.is_drained == (succeeds && world.node == OWN_NODE) && world.now <= NOW + 3 * HOUR &&
           record->failure.count == (!succeeds && !is_paused) && !*record->failure.message == !record->failure.count;
}

TEST(no_reclaim_launches_a_vm_or_costs_one_that_is_in_use_and_each_ends) { unit_table(row_holds, 23040); }

static bool success_holds(size_t *digits) {
    size_t class_place = unit_digit(digits, 3);
    bool names_stand_in = unit_digit(digits, 2), is_labelled = unit_digit(digits, 2),
         is_past_vm = unit_digit(digits, 2);
    g_autoptr(MachineClass) class =
        unit_view(machine_class_parse, KIND_MACHINE_CLASS, "%s", class_place ? SOUTH : NORTH);
    g_autoptr(Machine) machine = unit_view(
        machine_parse, KIND_MACHINE,
        "{'metadata':{'labels':{'" LABEL_RECLAIM "':'%s'},'annotations':{'" ANNOTATION_CREATED_LOCATION "':'%s'}},"
        "'spec':{'class':{'name':'%s'}},'status':{'lastOperation':{'type':'Delete','description':'%s'}}}",
        is_labelled ? "true" : "", location_spell(location_of(unit_json(NORTH))).text,
        names_stand_in ? STAND_IN_PREFIX "1" : "real",
        is_past_vm ? "Initiate node object deletion" : "Initiate VM deletion");
    return machine->is_reclaim == (is_labelled && names_stand_in) &&
           reclaim_machine_has_succeeded(machine, class_place == 2 ? NULL : class) ==
               (machine->is_reclaim && is_past_vm && class_place == 0);
}

TEST(record_goes_only_when_mcm_has_finished_with_a_class_that_locates_the_vm) { unit_table(success_holds, 24); }

static bool automatic_holds(size_t *digits) {
    Record record = {.trigger = (RecordTrigger)unit_digit(digits, 4)},
           other = {.trigger = (RecordTrigger)unit_digit(digits, 4)};
    record.signature = unit_digit(digits, 2) ? "signed" : "";
    record.provider_id = unit_digit(digits, 2) ? VM : "";
    record.node = unit_digit(digits, 2) ? "node" : "";
    bool is_restored = unit_digit(digits, 2), is_closed = unit_digit(digits, 2);
    record.time = NOW - HOUR;
    record.meta.created_at = is_restored ? NOW : record.time;
    record.meta.deleted_at = is_closed ? NOW : 0;
    bool has_target = unit_digit(digits, 2);
    Policy policy = {.reclaim = unit_digit(digits, 2)};
    g_autoptr(GPtrArray) of_vm = g_ptr_array_new();
    g_ptr_array_add(of_vm, &other);
    bool are_ours = !is_restored && !is_closed;
    for (const Record *const *each = (const Record *[]){&record, &other, NULL}; *each; each++)
        are_ours &= (*each)->trigger == TRIGGER_AUTOMATIC || (*each)->trigger == TRIGGER_UNPROVEN;
    return feasibility_is_automatic(&record, of_vm, has_target, &policy) ==
           (are_ours && policy.reclaim && *record.signature && *record.provider_id && (has_target || !*record.node));
}

TEST(loop_reclaims_no_vm_that_somebody_may_be_keeping) { unit_table(automatic_holds, 2048); }

TEST(attempts_back_off_from_2_minutes_to_6_hours) {
    const gint64 rows[][2] = {
        {1, 2 * MINUTE}, {2, 4 * MINUTE}, {8, 256 * MINUTE}, {9, 6 * HOUR}, {G_MAXINT32, 6 * HOUR}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        CU_ASSERT_EQUAL(feasibility_retry_at(&(Record){.failure = {rows[i][0], .time = NOW}}), NOW + rows[i][1]);
}
