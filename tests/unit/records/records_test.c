/* The whole tables of which Machine leaves a record when it goes, and of which VMs a stand-in would put at risk. */
#include "handlers/records/records.h"

#include "handlers/deletion/collector.h"
#include "tests/unit/unit.h"

typedef enum { CLASS_SAME, CLASS_RESIZED, CLASS_MOVED, CLASS_UNKNOWN, CLASS_EARLIER_STAND_IN, CLASSES } Class;
typedef enum { NODE_GONE, NODE_LEFT, NODE_REUSED, NODES } NodeFate;

static MachineClass *class_in(const char *zone, const char *size) {
    return unit_view(machine_class_parse, KIND_MACHINE_CLASS, "{'providerSpec':{'size':'%s','zone':'%s'}}", size, zone);
}

static bool gone_holds(size_t *digits) {
    Class which = (Class)unit_digit(digits, CLASSES);
    bool has_vm = unit_digit(digits, 2), mcm_finished = unit_digit(digits, 2), has_location = unit_digit(digits, 2);
    bool asked = unit_digit(digits, 2);
    NodeFate fate = (NodeFate)unit_digit(digits, NODES);
    g_autoptr(MachineClass) first = class_in("north", "small");
    g_autoptr(MachineClass) class =
        class_in(which == CLASS_MOVED ? "south" : "north", which == CLASS_RESIZED ? "large" : "small");
    g_autoptr(Machine) machine = unit_view(
        machine_parse, KIND_MACHINE,
        "{'metadata':{'annotations':{'" ANNOTATION_CREATED_FINGERPRINT "':'%s','" ANNOTATION_CREATED_LOCATION "':'%s',"
        "'" ANNOTATION_RELEASE "':'%s'%s}},'spec':{'providerID':'%s','class':{'name':'%s'}},"
        "'status':{'lastOperation':{'type':'Delete','description':'Initiate %s deletion'}}}",
        first->fingerprint.hex, has_location ? location_spell(first->location).text : "", asked ? "now" : "",
        which == CLASS_EARLIER_STAND_IN ? ",'" ANNOTATION_EARLIER_SNAPSHOT_USED "':'true'" : "",
        has_vm ? "x:///vm-1" : "", which == CLASS_EARLIER_STAND_IN ? STAND_IN_PREFIX "0" : "small",
        mcm_finished ? "node object" : "VM");
    g_autoptr(Node) node = unit_view(node_parse, KIND_NODE, "{'spec':{'providerID':'vm-%d'}}", (int)fate);
    GoneFacts facts = {.machine = machine,
                       .class = which == CLASS_UNKNOWN ? NULL : class,
                       .now = NOW,
                       .content = first->content,
                       .node = fate == NODE_GONE ? NULL : node};
    facts.missed_states = unit_digit(digits, 2);
    facts.is_recorded = unit_digit(digits, 2);
    facts.vm_has_machine = unit_digit(digits, 2);
    facts.is_migrating = unit_digit(digits, 2);

    const char *wanted = which == CLASS_MOVED || which == CLASS_EARLIER_STAND_IN ? "unproven" : NULL;
    if (!mcm_finished && (!facts.missed_states || fate == NODE_LEFT))
        wanted = asked ? "operator" : "vanished";
    if (!has_vm || facts.is_recorded || facts.vm_has_machine || (facts.is_migrating && !mcm_finished))
        wanted = NULL;
    g_auto(Plan) plan = {0};
    records_decide(&facts, &unit_policy, &plan);
    if (!plan.write || !wanted)
        return !plan.write && !wanted;
    return g_str_equal(unit_writes(plan.write, KEYS("data", "trigger"))->valuestring, wanted) &&
           g_str_equal(unit_writes(plan.write, KEYS("data", "zone"))->valuestring, "north");
}

TEST(each_vm_that_may_outlive_its_machine_gets_a_record_and_no_other) { unit_table(gone_holds, 3840); }

static GPtrArray *list_of(bool has_it, void *view) {
    GPtrArray *list = g_ptr_array_new_with_free_func(object_unref);
    g_ptr_array_add(list, view);
    g_ptr_array_set_size(list, has_it);
    return list;
}

static bool risk_holds(size_t *digits) {
    static const char *const fingerprints[] = {"'labels':{}", "'labels':{'" LABEL_MACHINE_NAME "':'kept'}",
                                               "'finalizers':['" FINALIZER_MCM_NODE "']",
                                               "'annotations':{'" ANNOTATION_LAST_APPLIED_BY_MCM "':'{}'}"};
    static const char *const owners[] = {"{}", "{'metadata':{'labels':{'node':'n'}}}",
                                         "{'spec':{'providerID':'y:///VM'}}"};
    size_t trigger = unit_digit(digits, 5), mark = unit_digit(digits, 4), owner = unit_digit(digits, 3);
    bool has_record = trigger < 4, has_node = unit_digit(digits, 2), node_is_deleting = unit_digit(digits, 2);
    g_autoptr(Machine) orphan = unit_view(machine_parse, KIND_MACHINE, "{'metadata':{'uid':'orphan'}}");
    g_autoptr(GPtrArray) records =
        list_of(has_record, unit_view(record_parse, KIND_RECORD, "{'data':{'providerID':'x:///vm','trigger':'%s'}}",
                                      record_trigger_name((RecordTrigger)(trigger % 4))));
    g_autoptr(GPtrArray) machines = list_of(true, unit_view(machine_parse, KIND_MACHINE, "%s", owners[owner]));
    g_autoptr(GPtrArray) nodes = list_of(
        has_node, unit_view(node_parse, KIND_NODE, "{'metadata':{'name':'n',%s%s},'spec':{'providerID':'vm'}}",
                            fingerprints[mark], node_is_deleting ? ",'deletionTimestamp':'2030-01-01T00:00:00Z'" : ""));
    g_autoptr(GPtrArray) at_risk = collector_find_vms_at_risk(orphan, records, machines, nodes);
    bool is_kept = has_record ? trigger == TRIGGER_OPERATOR || trigger == TRIGGER_VANISHED
                              : has_node && mark && (!owner || (owner == 1 && mark == 1)) && !node_is_deleting;
    return at_risk->len == is_kept;
}

TEST(vm_is_at_risk_by_its_record_or_else_by_a_node_of_mcms_that_no_machine_owns) { unit_table(risk_holds, 240); }
