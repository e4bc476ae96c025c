#include "tests/simulation/mcm.h"

#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/trace.h"

#define RENEWAL (2 * SECOND)
#define LONG_RETRY (10 * MINUTE)
#define EVICTION_RETRY (20 * SECOND)
#define COLLECTOR_PERIOD (15 * MINUTE)

const Writer MCM = {.user = "system:serviceaccount:shoot:machine-controller-manager", .manager = "machine-controller"};

static gint64 stopped_until, renewed_at, collects_at;
static bool drains_without_secrets;

void mcm_stop_until(gint64 time) { stopped_until = time; }
gint64 mcm_renewed_at(void) { return renewed_at; }
static bool is_up(void) { return clock_now() >= stopped_until; }
static gint64 a_moment(void) { return dice_between(50 * MILLISECOND, 2 * SECOND); }

static bool has_secrets(const cJSON *class) {
    return cluster_get(SECRETS, text_at(class, "secretRef", "name")) &&
           cluster_get(SECRETS, text_at(class, "credentialsSecretRef", "name"));
}

static bool is_held(const cJSON *class) {
    return class && (!is_deleting(class) || document_has_finalizer(class, FINALIZER_MCM));
}

bool mcm_can_use(const cJSON *class) { return is_held(class) && has_secrets(class); }

static void hold(Collection collection, const char *name, const char *finalizer) {
    const cJSON *object = cluster_get(collection, name);
    if (!is_deleting(object) && !at(object, "metadata", "finalizers"))
        cluster_patch(collection, name, document_new("{'metadata':{'finalizers':['%s']}}", finalizer), &MCM);
}

static bool is_forced(const cJSON *machine, const Vm *owner) {
    gint64 timeout = 0;
    duration_parse(text_at(machine, "spec", "drainTimeout"), &timeout, NULL);
    g_autoptr(GDateTime) deleted =
        g_date_time_new_from_iso8601(text_at(machine, "metadata", "deletionTimestamp"), NULL);
    return clock_wall() > g_date_time_to_unix(deleted) * SECOND + timeout || invariants_waive_drain(machine, owner);
}

/* False while it has to wait for pods. */
static bool drain(const Vm *vm, const cJSON *machine, const cJSON *node) {
    const Vm *owner = cloud_vm_of(node);
    invariants_check_mcm_touch(vm, owner);
    if (!is_cordoned(node))
        cluster_patch(NODES, name_of(node), document_new("{'spec':{'unschedulable':true}}"), &MCM);
    if (is_forced(machine, owner)) {
        invariants_check_forced_drain(vm, machine, owner);
        return true;
    }
    for (int i = 1; i < PODS_PER_NODE; i++)
        if (cloud_first_pod_of(owner, i))
            cloud_evict(cloud_first_pod_of(owner, i), &MCM);
    return cloud_is_drained(owner);
}

static void delete_node(const cJSON *node) {
    Vm *owner = cloud_vm_of(node);
    trace_detail("MCM deletes %s", name_of(node));
    cluster_purge(NODES, name_of(node), &MCM);
    if (!owner->is_doomed)
        cloud_doom(owner);
}

/* MCM keeps its place in a deletion in the words of the Machine's last operation. */
static const char *const STAGES[] = {
    [STAGE_FIND_VM] = "Set machine status to termination. Now, getting VM Status",
    [STAGE_DRAIN] = "Initiate node drain",
    [STAGE_DELETE_VM] = "Drain successful. Initiate VM deletion",
    [STAGE_DELETE_NODE] = "VM deletion was successful. Initiate node object deletion",
    [STAGE_LET_GO] = "Deletion of Node Object is successful. Initiate machine object finalizer removal"};

Stage mcm_stage_of(const cJSON *machine) {
    Stage stage = STAGE_LET_GO;
    while (stage > STAGE_NONE &&
           !g_str_equal(text_at(machine, "status", "lastOperation", "description"), STAGES[stage]))
        stage--;
    return stage;
}

/* False when the stage has to be tried again. A provider that finds no VM reports success. */
static bool pass(Stage stage, Vm *vm, const cJSON *machine, const cJSON *class) {
    bool finds_vm = vm->is_running && cloud_region_of(class) == vm->region;
    const char *label = label_of(machine, LABEL_NODE);
    const cJSON *node = cluster_get(NODES, label);
    if (stage == STAGE_FIND_VM && !*label && finds_vm)
        cluster_patch(MACHINES, vm->machine, document_new("{'metadata':{'labels':{'node':'%s'}}}", vm->node), &MCM);
    if (stage == STAGE_DRAIN && !*label)
        invariants_check_skipped_drain(vm);
    if (stage == STAGE_DRAIN && node)
        return drain(vm, machine, node);
    if (stage == STAGE_DELETE_VM) {
        trace_detail("MCM %s the VM of %s, with %s", finds_vm ? "deletes" : "does not find", vm->machine,
                     name_of(class));
        accounts_note_vm_deletion(vm);
    }
    if (stage == STAGE_DELETE_VM && finds_vm)
        cloud_terminate(vm);
    if (stage == STAGE_DELETE_NODE && node) {
        invariants_check_mcm_touch(vm, cloud_vm_of(node));
        delete_node(node);
    }
    if (stage == STAGE_LET_GO)
        cluster_strip_finalizers(MACHINES, vm->machine, &MCM);
    return true;
}

/* One step. Returns when to come back. */
static gint64 go_on_deleting(Vm *vm, const cJSON *machine) {
    const cJSON *class = cluster_get(CLASSES, text_at(machine, "spec", "class", "name"));
    Stage stage = mcm_stage_of(machine);
    bool needs_secrets = !drains_without_secrets || stage != STAGE_DRAIN;
    if (needs_secrets ? !mcm_can_use(class) : !is_held(class))
        return LONG_RETRY;
    hold(CLASSES, name_of(class), FINALIZER_MCM);
    hold(SECRETS, text_at(class, "secretRef", "name"), FINALIZER_MCM_SECRET);
    if (!pass(stage, vm, machine, class))
        return EVICTION_RETRY;
    if (stage != STAGE_LET_GO)
        cluster_patch(MACHINES, vm->machine,
                      document_new("{'status':{'currentStatus':{'phase':'Terminating'},'lastOperation':"
                                   "{'type':'Delete','state':'Processing','description':'%s'}}}",
                                   STAGES[stage + 1]),
                      &MCM);
    return a_moment();
}

const cJSON *mcm_lister_of(int region) {
    g_autoptr(GPtrArray) classes = cluster_list(CLASSES);
    const cJSON *found = NULL;
    for (guint i = 0; i < classes->len && (!found || *label_of(found, LABEL_STAND_IN)); i++)
        if (cloud_region_of(classes->pdata[i]) == region && has_secrets(classes->pdata[i]))
            found = classes->pdata[i];
    return found;
}

/* The collector: it deletes each VM that a class can list and no Machine owns. */
static void collect(void) {
    collects_at = clock_now() + COLLECTOR_PERIOD;
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        const cJSON *class = vm->is_running && !cluster_get(MACHINES, vm->machine) ? mcm_lister_of(vm->region) : NULL;
        if (!class)
            continue;
        trace_detail("MCM's collector destroys the VM of %s, with %s", vm->machine, name_of(class));
        accounts_check_collection(vm, class);
        cloud_terminate(vm);
    }
}

static void reconcile(void *data);

static void enqueue(Vm *vm, gint64 delay) {
    if (vm->mcm_due_at && vm->mcm_due_at <= clock_now() + delay)
        return;
    vm->mcm_due_at = clock_now() + delay;
    clock_after(delay, reconcile, vm);
}

static void reconcile(void *data) {
    Vm *vm = data;
    if (vm->mcm_due_at != clock_now())
        return;
    vm->mcm_due_at = 0;
    const cJSON *machine = cluster_get(MACHINES, vm->machine);
    if (is_up() && is_deleting(machine))
        enqueue(vm, go_on_deleting(vm, machine));
}

static void on_vanished(void *data) {
    const cJSON *machine = data, *node = cluster_get(NODES, label_of(machine, LABEL_NODE));
    if (!node || !is_up())
        return;
    invariants_check_mcm_cleanup(cloud_vm_of_machine(name_of(machine)), cloud_vm_of(node));
    delete_node(node);
}

void mcm_notice(const Change *change) {
    if (change->collection != MACHINES || !is_up())
        return;
    if (!change->now)
        collects_at = 0;
    if (!change->now)
        clock_after(a_moment(), on_vanished, (cJSON *)change->old);
    else if (is_deleting(change->now) &&
             !cJSON_Compare(at(change->old, "metadata", "generation"), at(change->now, "metadata", "generation"), true))
        enqueue(cloud_vm_of_machine(name_of(change->now)), a_moment());
}

static void let_go_of_unused_classes(void) {
    g_autoptr(GPtrArray) machines = cluster_list(MACHINES);
    g_autoptr(GPtrArray) classes = cluster_list(CLASSES);
    for (guint i = 0; i < classes->len; i++) {
        const char *name = name_of(classes->pdata[i]);
        bool is_used = false;
        for (guint j = 0; j < machines->len && !is_used; j++)
            is_used = g_str_equal(text_at(machines->pdata[j], "spec", "class", "name"), name);
        if (!is_used && document_has_finalizer(classes->pdata[i], FINALIZER_MCM))
            cluster_strip_finalizers(CLASSES, name, &MCM);
    }
}

static void renew(G_GNUC_UNUSED void *data) {
    clock_after(RENEWAL, renew, NULL);
    if (!is_up())
        return;
    bool has_just_started = clock_now() - renewed_at > RENEWAL;
    for (guint i = 0; has_just_started && i < vms->len; i++)
        enqueue(vms->pdata[i], a_moment());
    renewed_at = clock_now();
    cluster_write(LEASES,
                  document_new("{'metadata':{'name':'machine-controller'},'spec':{'holderIdentity':'mcm',"
                               "'leaseDurationSeconds':15,'renewTime':'%s'}}",
                               time_format_micro(clock_wall()).text),
                  false, &MCM);
    if (has_just_started || clock_now() >= collects_at)
        collect();
    if (dice_chance(0.1))
        let_go_of_unused_classes();
}

void mcm_start(void) {
    drains_without_secrets = dice_chance(0.5);
    renew(NULL);
}

void mcm_preserve(Vm *vm) {
    if (!cloud_node_of(vm) || vm->is_doomed)
        return;
    trace_detail("MCM preserves %s", vm->machine);
    cluster_patch(MACHINES, vm->machine,
                  document_new("{'metadata':{'annotations':{'" ANNOTATION_PRESERVE "':'%s'}}}",
                               dice_chance(0.5) ? PRESERVE_NOW : PRESERVE_WHEN_FAILED),
                  &OPERATOR);
    cluster_patch(NODES, vm->node, document_new("{'spec':{'unschedulable':true}}"), &MCM);
    cluster_patch(NODES, vm->node,
                  document_new("{'status':{'conditions':[{'type':'Preserved','status':'True','reason':'Failed'}]}}"),
                  &MCM);
    cluster_patch(MACHINES, vm->machine,
                  document_new("{'status':{'currentStatus':{'phase':'Running','preserveExpiryTime':'%s'}}}",
                               time_format(clock_wall() + dice_between(0, 5 * MINUTE)).text),
                  &MCM);
}

void mcm_uncordon(Vm *vm) {
    if (!is_up() || vm->is_doomed || !is_cordoned(cloud_node_of(vm)))
        return;
    trace_detail("MCM uncordons %s", vm->node);
    cluster_patch(NODES, vm->node, document_new("{'spec':{'unschedulable':null}}"), &MCM);
}
