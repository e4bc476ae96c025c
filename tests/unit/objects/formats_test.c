/* What a release stored has to open whole in every later one. The fixtures are never edited. */
#include "certs/secret.h"
#include "handlers/class/class.h"
#include "handlers/deletion/stand_in.h"
#include "handlers/journal/entries.h"
#include "handlers/machine/wake.h"
#include "handlers/objects/history.h"
#include "handlers/objects/lease.h"
#include "handlers/objects/record.h"
#include "server/base/files.h"
#include "server/config/description.h"
#include "tests/unit/unit.h"

static void *fixture(ObjectParser *parse, Kind kind, const char *name) {
    g_autofree char *path = g_strdup_printf("tests/fixtures/format-1/%s.json", name);
    g_autofree char *text = file_read(path, NULL, NULL);
    return parse(kind, unit_json(text ? text : path), &unit_policy);
}

static void assert_notes_only_the_oldest_content(const Plan *plan, const char *fingerprint) {
    CU_ASSERT_FATAL(plan->write && !plan->wakes && !unit_writes(plan->write, KEYS("spec")));
    const cJSON *annotations = unit_writes(plan->write, KEYS("metadata", "annotations"));
    CU_ASSERT_STRING_EQUAL(annotations->child->valuestring, fingerprint);
    for (const cJSON *each = annotations->child; each; each = each->next)
        CU_ASSERT(g_str_has_prefix(each->string, KEEPER_PREFIX "created-"));
}

TEST(format_1_stamps_need_no_repair_and_wake_nobody) {
    g_autoptr(MachineClass) class = fixture(machine_class_parse, KIND_MACHINE_CLASS, "class");
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "machine");
    g_auto(Plan) plan = {0};
    class_decide_stamp(class, wake_last_seen(machine, class), NOW, &plan);
    wake_decide(machine, true, &(PublishedRevision){.class = class}, &plan);
    CU_ASSERT(class->stamp == 2 && machine->class_stamp == 2);
    assert_notes_only_the_oldest_content(&plan, *machine->earlier_fingerprint ? machine->earlier_fingerprint
                                                                              : machine->class_fingerprint);
}

TEST(format_1_snapshot_is_found_by_its_machine_and_is_sound) {
    g_autoptr(MachineClass) class = fixture(machine_class_parse, KIND_MACHINE_CLASS, "class");
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "machine");
    g_autoptr(Snapshot) snapshot = fixture(snapshot_parse_fully, KIND_SNAPSHOT, "snapshot");
    g_autofree char *name = snapshot_name(machine->meta.namespace, machine->class_fingerprint);
    CU_ASSERT_STRING_EQUAL(snapshot->meta.name, name);
    CU_ASSERT_STRING_EQUAL(snapshot->content, class->content);
    CU_ASSERT_EQUAL(snapshot->state, SNAPSHOT_SOUND);
}

TEST(format_1_history_has_its_revisions_and_their_authors) {
    g_autoptr(History) history = fixture(history_parse_fully, KIND_HISTORY, "history");
    g_autoptr(MachineClass) class = fixture(machine_class_parse, KIND_MACHINE_CLASS, "held-class");
    g_autoptr(GArray) revisions = history_revisions(history);
    g_autofree char *name =
        history_name(machine_class_key(class->meta.namespace, class->meta.name).text, class->meta.uid);
    CU_ASSERT_STRING_EQUAL(history->meta.name, name);
    CU_ASSERT_FATAL(revisions->len == 3);
    const Revision *missed = &g_array_index(revisions, Revision, 1), *last = missed + 1;
    CU_ASSERT(missed->source == SOURCE_MANAGED_FIELDS && g_str_equal(missed->manager, "terraform") && missed->time);
    CU_ASSERT(last->number == 3 && last->source == SOURCE_WEBHOOK && g_str_equal(last->user, class->user));
    CU_ASSERT(last->time == class->edited_at && g_str_equal(last->fingerprint.hex, class->fingerprint.hex));
    CU_ASSERT_STRING_EQUAL(class->earlier_fingerprint, missed->fingerprint.hex);
}

TEST(format_1_held_class_needs_no_repair_and_its_machine_carries_it) {
    g_autoptr(MachineClass) class = fixture(machine_class_parse, KIND_MACHINE_CLASS, "held-class");
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "carrying-machine");
    g_autoptr(Snapshot) carried = fixture(snapshot_parse_carried, KIND_MACHINE, "carrying-machine");
    g_auto(Plan) plan = {0};
    class_decide_stamp(class, wake_last_seen(machine, class), NOW, &plan);
    wake_decide(machine, true, &(PublishedRevision){.class = class}, &plan);
    CU_ASSERT(class->stamp_is_frozen && machine->carries_content);
    assert_notes_only_the_oldest_content(&plan, machine->earlier_fingerprint);
    CU_ASSERT_STRING_EQUAL(carried->content, class->content);
    CU_ASSERT_STRING_EQUAL(machine->earlier_fingerprint, class->earlier_fingerprint);
}

TEST(digest_that_includes_a_copy_of_our_annotations_needs_no_repair) {
    const char *stamped = "{}{}{\"copy\":\"" ANNOTATION_DIGEST "\"}";
    g_autoptr(MachineClass) class = unit_view(machine_class_parse, KIND_MACHINE_CLASS,
                                              "{'metadata':{'annotations':{'copy':'" ANNOTATION_DIGEST
                                              "','" ANNOTATION_DIGEST "':'%s','" ANNOTATION_GENERATION "':'2'}}}",
                                              hash_of(stamped, strlen(stamped)).hex);
    CU_ASSERT_FALSE(class->stamp_is_due);
}

TEST(format_1_repointed_machine_is_recognised) {
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "repointed-machine");
    CU_ASSERT(machine_names_stand_in(machine) && *machine->stand_in_version);
    CU_ASSERT_STRING_EQUAL(machine->original_class, "small");
}

TEST(format_1_release_goes_on_where_it_was) {
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "draining-machine");
    g_autoptr(Record) record = fixture(record_parse, KIND_RECORD, "record");
    g_autofree char *name = record_name(machine);
    CU_ASSERT(machine->orphan_since && machine->drain_since > machine->orphan_since);
    CU_ASSERT_STRING_EQUAL(record->meta.name, name);
    CU_ASSERT_STRING_EQUAL(record->machine, machine->meta.name);
    CU_ASSERT_STRING_EQUAL(record->machine_namespace, machine->meta.namespace);
    CU_ASSERT_STRING_EQUAL(record->provider_id, machine->provider_id);
    CU_ASSERT_STRING_EQUAL(record->node, machine->node_name);
    CU_ASSERT_STRING_EQUAL(record->class_name, machine->class_name);
    CU_ASSERT(record_is_releasing(record, machine) && record->trigger == TRIGGER_AUTOMATIC && record->time &&
              *record->reason);
}

TEST(format_1_record_of_a_vanished_machine_says_where_its_vm_is_and_who_let_it_go) {
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "abandoned-machine");
    g_autoptr(Record) record = fixture(record_parse, KIND_RECORD, "vanished-record");
    g_autoptr(WholeObject) whole = fixture(whole_object_parse, KIND_RECORD, "vanished-record");
    g_autofree char *content = json_string(json_at(json_trusted(whole->json), "data", "content"));
    CU_ASSERT_FATAL(content && record_is_releasing(record, machine) && record->trigger == TRIGGER_VANISHED);
    CU_ASSERT_STRING_EQUAL(record->user, "admin");
    CU_ASSERT_STRING_EQUAL(machine->finalizer_removed_by, "admin");
    CU_ASSERT_STRING_EQUAL(record->region, "north");
    CU_ASSERT_STRING_EQUAL(record->zone, "north-1");
    CU_ASSERT_STRING_EQUAL(record->fingerprint, machine->class_fingerprint);
    CU_ASSERT_STRING_EQUAL(record->created_fingerprint, machine->created_fingerprint);
    CU_ASSERT_STRING_EQUAL(hash_of(content, strlen(content)).hex, machine->created_fingerprint);
    CU_ASSERT(*record->provider && machine->created_location.provider == location_of(json_trusted(content)).provider);
}

#define FIXTURE_KEY "a2tra2tra2tra2tra2tra2tra2tra2tra2tra2tra2s="

TEST(format_1_signed_record_is_authentic_until_any_of_its_keys_is_edited) {
    g_autoptr(WholeObject) whole = fixture(whole_object_parse, KIND_RECORD, "signed-record");
    g_autoptr(Record) record = fixture(record_parse, KIND_RECORD, "signed-record");
    g_autoptr(Record) unsigned_record = fixture(record_parse, KIND_RECORD, "record");
    g_autoptr(Machine) machine = fixture(machine_parse, KIND_MACHINE, "reclaim-machine");
    CU_ASSERT(record_is_authentic(record, FIXTURE_KEY) && !record_is_authentic(record, "x" FIXTURE_KEY));
    CU_ASSERT(!record_is_authentic(unsigned_record, FIXTURE_KEY) && machine->is_reclaim && !*machine->node_name);
    CU_ASSERT(record->failure.count == 1 && g_str_equal(record->failure.machine_uid, machine->meta.uid));
    CU_ASSERT(record->created_location.provider &&
              record->created_location.provider == machine->created_location.provider);
    JSON_EACH (member, json_get(json_trusted(whole->json), "data")) {
        g_autoptr(cJSON) map = cJSON_Parse(whole->json);
        g_autofree char *key = json_string(member.key);
        json_set_text(map, "edited", "data", key);
        g_autofree char *text = cJSON_PrintUnformatted(map);
        g_autoptr(Record) edited = record_parse(KIND_RECORD, unit_json(text), &unit_policy);
        CU_ASSERT(!record_is_authentic(edited, FIXTURE_KEY));
    }
}

TEST(format_1_machines_keep_who_asked_their_drains_last_check_and_the_use_of_an_earlier_snapshot) {
    g_autoptr(Machine) asked = fixture(machine_parse, KIND_MACHINE, "asked-machine");
    g_autoptr(Machine) earlier = fixture(machine_parse, KIND_MACHINE, "earlier-machine");
    CU_ASSERT(asked->release_now && g_str_equal(asked->release_asked_by, "admin"));
    CU_ASSERT(asked->drain_since && asked->drain_checked_at > asked->drain_since);
    CU_ASSERT(earlier->earlier_snapshot_used && machine_names_stand_in(earlier));
}

TEST(format_1_certificate_secret_needs_no_change) {
    g_autoptr(WholeObject) secret = fixture(whole_object_parse, KIND_SECRET, "certificate-secret");
    g_auto(CertificateSet) set = {0};
    Rotation rotation;
    RotationFacts facts = {KEYS("mcm-keeper.shoot.svc"), secret->meta.created_at + DAY, 365 * DAY, true};
    CU_ASSERT(certificate_secret_read(json_trusted(secret->json), &set, NULL));
    CU_ASSERT(rotation_advance(&set, &facts, &rotation, NULL) && !rotation.change);
}

TEST(format_1_description_gives_the_instances_settings) {
    g_autoptr(Lease) lease = fixture(lease_parse, KIND_LEASE, "lease");
    Json description = json_trusted(lease->description);
    g_auto(Options) options = {0};
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    CU_ASSERT(options_parse(&options, (char *[]){"status", NULL}, NULL));
    CU_ASSERT(description_follow(description, &options, texts, NULL) && options.policy.orphan_grace == HOUR);
    CU_ASSERT(description_covers(description, lease->meta.namespace) && !description_covers(description, "other"));
    Health health = description_health(description);
    CU_ASSERT(health.target == TARGET_IS_CONTROL && health.watches_nodes && health.reach[WEBHOOK_CORDONS] == REACH_YES);
}

TEST(certificate_secret_of_a_newer_format_is_not_ours_to_write) {
    g_auto(CertificateSet) set = {0};
    CU_ASSERT_FALSE(certificate_secret_read(
        unit_json("{\"metadata\":{\"annotations\":{\"" ANNOTATION_FORMAT "\":\"2\"}}}"), &set, NULL));
}

TEST(format_1_journal_has_a_machines_end_and_the_actions_on_it) {
    guint damaged;
    g_autoptr(Journal) journal = fixture(journal_parse, KIND_JOURNAL, "journal");
    g_autoptr(GPtrArray) entries = journal_entries(journal, &damaged);
    CU_ASSERT_FATAL(!damaged && entries->len == 3);
    const JournalEntry *repoint = entries->pdata[1], *end = entries->pdata[2];
    g_autofree char *action = journal_entry_text(repoint, "reason"), *reason = journal_entry_text(end, "reason");
    CU_ASSERT(!repoint->uid && repoint->is_failure && g_str_equal(action, "Repointed"));
    CU_ASSERT(end->uid && end->is_failure && g_str_equal(reason, "Unhealthy") && *journal_explain_end(reason));
    Policy policy = {.namespace = journal->machine_namespace, .state_namespace = journal->meta.namespace};
    CU_ASSERT(g_str_equal(policy.namespace, policy.state_namespace) && !journal_write(journal, &policy, entries));
}
