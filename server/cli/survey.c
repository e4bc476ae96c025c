#include "server/cli/survey.h"

#include "server/cli/case.h"
#include "server/cli/output.h"

typedef struct {
    Scene *scene;
    Survey *survey;
    GPtrArray *machines; /* by namespace and name */
    Store *listed;       /* the same */
    bool sees_all;       /* they are all of their namespaces' Machines */
    Caches caches;
    Store *nodes;
    bool nodes_asked, target_is_certain;
    Tickets tickets;
    Clues clues;
} Surveyor;

static void surveyor_clear(Surveyor *surveyor) {
    g_clear_pointer(&surveyor->machines, g_ptr_array_unref);
    g_clear_pointer(&surveyor->caches.records, store_free);
    tickets_clear(&surveyor->tickets);
    clues_clear(&surveyor->clues);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Surveyor, surveyor_clear)

static void node_case_free(void *data) {
    NodeCase *one = data;
    object_unref(one->node);
    finding_clear(&one->finding);
    g_free(one);
}

void survey_clear(Survey *survey) {
    g_clear_pointer(&survey->cases, g_ptr_array_unref);
    g_clear_pointer(&survey->nodes, g_ptr_array_unref);
    g_clear_pointer(&survey->released, g_ptr_array_unref);
    g_clear_pointer(&survey->releasing, g_ptr_array_unref);
}

static Store *read_or_remark(Scene *scene, KubeClient *client, const Query *query, const char *subject) {
    g_autoptr(GError) error = NULL;
    Store *store = sources_get(scene->sources, client, query, &error);
    if (!store)
        remarks_add_gap(&scene->remarks, subject, error);
    return store;
}

static const Machine *machine_at(const Surveyor *surveyor, guint index) { return surveyor->machines->pdata[index]; }

static bool begins_namespace(const Surveyor *surveyor, guint index) {
    return index == 0 ||
           !g_str_equal(machine_at(surveyor, index)->meta.namespace, machine_at(surveyor, index - 1)->meta.namespace);
}

static void add_records(Surveyor *surveyor, const char *namespace, GPtrArray *records) {
    Scene *scene = surveyor->scene;
    Store *store = read_or_remark(scene, scene->clusters->control,
                                  QUERY(KIND_RECORD, namespace, .labels = RECORD_SELECTOR), "release records");
    if (store)
        g_ptr_array_extend_and_steal(records, store_all(store));
}

/* Those of other namespaces count too, for the limit over all of them. */
static void read_records(Surveyor *surveyor) {
    Scene *scene = surveyor->scene;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(object_unref);
    if (*scene->namespace || scene->options->state_namespace) {
        const Policy *policy = &scene_instance(scene, scene->namespace)->policy;
        add_records(surveyor, policy->record_namespace, records);
        add_records(surveyor, policy->state_namespace, records);
        if (*scene->namespace) /* an earlier instance may have left some */
            add_records(surveyor, scene->namespace, records);
    } else {
        add_records(surveyor, NULL, records);
    }
    surveyor->caches.records = surveyor->caches.old_records =
        store_new((const size_t[STORE_MAX_INDEXES])RECORD_INDEXES, NULL, NULL);
    store_replace(surveyor->caches.records, records);
}

/* A record has none of its Machine's labels, and one whose Machine was not asked for would pass for released. */
static void sort_records(Surveyor *surveyor) {
    const Options *options = surveyor->scene->options;
    const char *scope = surveyor->scene->namespace;
    g_autoptr(GPtrArray) records = store_all(surveyor->caches.records);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        g_autoptr(Machine) machine = store_get(surveyor->listed, record->machine_namespace, record->machine);
        tickets_note_record(&surveyor->tickets, record, g_get_real_time());
        if (record_is_releasing(record, machine))
            g_ptr_array_add(surveyor->survey->releasing, object_ref(record));
        else if (!options->selector && (!*scope || g_str_equal(record->machine_namespace, scope)))
            g_ptr_array_add(surveyor->survey->released, object_ref(record));
    }
}

static const Record *record_of(const Survey *survey, const Machine *machine) {
    for (guint i = 0; i < survey->releasing->len; i++)
        if (record_is_releasing(survey->releasing->pdata[i], machine))
            return survey->releasing->pdata[i];
    return NULL;
}

/* All instances that we can follow to their Nodes have them in one cluster. */
static Store *read_nodes(Surveyor *surveyor, KubeClient *target, const Policy *policy) {
    const Machine *named =
        surveyor->scene->options->machine && surveyor->machines->len ? machine_at(surveyor, 0) : NULL;
    const char *only =
        named && !machine_awaits_mcm(named) ? named->node_name : NULL; /* an orphan's fate depends on all */
    if (target && !surveyor->nodes_asked)
        surveyor->nodes =
            read_or_remark(surveyor->scene, target, QUERY(KIND_NODE, .name = only, .policy = policy), "Nodes");
    surveyor->nodes_asked |= target != NULL;
    return target ? surveyor->nodes : NULL;
}

/* Without a Lease to tell, a namespace's snapshots show where its instance keeps its state. */
static Object *find_snapshot(Surveyor *surveyor, const char *namespace) {
    Scene *scene = surveyor->scene;
    Store *store =
        read_or_remark(scene, scene->clusters->control, QUERY(KIND_SNAPSHOT, .labels = SNAPSHOT_SELECTOR), "snapshots");
    g_autoptr(GPtrArray) snapshots = store ? store_all(store) : NULL;
    for (guint i = 0; snapshots && i < snapshots->len; i++)
        if (g_str_equal(snapshot_class_namespace(snapshots->pdata[i]), namespace))
            return object_ref(snapshots->pdata[i]);
    return NULL;
}

static Surroundings enter(Surveyor *surveyor, const char *namespace) {
    Scene *scene = surveyor->scene;
    const Instance *instance = scene_instance(scene, namespace);
    Surroundings around = {scene,
                           &surveyor->clues,
                           instance,
                           scene_mcm(scene, instance, namespace),
                           shoot_new(namespace, scene->clusters, &surveyor->caches, &surveyor->tickets),
                           scene_target(scene, instance)};
    Shoot *shoot = around.shoot;
    shoot->policy = instance->policy;
    shoot->policy.namespace = shoot->namespace;
    shoot->target = around.target.is_the_instances ? around.target.client : NULL;
    surveyor->target_is_certain |= around.target.client && !around.target.is_assumed;
    shoot->nodes = read_nodes(surveyor, around.target.client, &instance->policy);
    if (!instance->lease && !*scene->namespace && !scene->options->state_namespace) {
        g_autoptr(Object) snapshot = find_snapshot(surveyor, namespace);
        shoot->policy.state_namespace = g_string_chunk_insert(scene->texts, snapshot ? snapshot->namespace : namespace);
        if (!scene->options->record_namespace)
            shoot->policy.record_namespace = shoot->policy.state_namespace;
    }
    scene_remark_on(scene, namespace);
    return around;
}

static void examine_machines(Surveyor *surveyor) {
    for (guint i = 0; i < surveyor->machines->len;) {
        Surroundings around = enter(surveyor, machine_at(surveyor, i)->meta.namespace);
        do {
            const Machine *machine = machine_at(surveyor, i++);
            g_autofree char *text =
                machine->meta.deleted_at ? g_strconcat("Examining Machine ", machine->meta.name, NULL) : NULL;
            output_progress(surveyor->scene->options->watch ? NULL : text);
            g_ptr_array_add(surveyor->survey->cases, case_make(&around, machine, record_of(surveyor->survey, machine)));
        } while (i < surveyor->machines->len && !begins_namespace(surveyor, i));
        output_progress(NULL);
        shoot_unref(around.shoot);
    }
    if (!surveyor->machines->len && *surveyor->scene->namespace) /* it may still have Nodes and an instance */
        shoot_unref(enter(surveyor, surveyor->scene->namespace).shoot);
}

/* A cluster that is only assumed to be the target may be a seed, whose Nodes have no Machines here. */
static void examine_nodes(Surveyor *surveyor) {
    bool is_target = surveyor->target_is_certain;
    for (guint i = 0; i < surveyor->survey->cases->len; i++)
        is_target |= ((const Case *)surveyor->survey->cases->pdata[i])->node != NULL;
    g_autoptr(GPtrArray) nodes = is_target && surveyor->nodes && surveyor->sees_all ? store_all(surveyor->nodes) : NULL;
    for (guint i = 0; nodes && i < nodes->len; i++) {
        NodeCase one = {0};
        if (!diagnosis_of_node(nodes->pdata[i], surveyor->machines, g_get_real_time(), &one.finding))
            continue;
        one.node = object_ref(nodes->pdata[i]);
        g_ptr_array_add(surveyor->survey->nodes, g_memdup2(&one, sizeof one));
    }
}

static bool read_machines(Surveyor *surveyor, GError **error) {
    Scene *scene = surveyor->scene;
    const Options *options = scene->options;
    KubeClient *control = scene->clusters->control;
    surveyor->listed = sources_get(
        scene->sources, control,
        QUERY(KIND_MACHINE, scene->namespace, options->machine, options->selector, .parse = machine_parse_fully),
        error);
    if (!surveyor->listed)
        return false;
    surveyor->machines = store_all(surveyor->listed);
    surveyor->sees_all = !options->machine && !options->selector;
    if (surveyor->sees_all) /* some Machines are no cache of them all */
        surveyor->caches.machines = surveyor->listed;
    surveyor->caches.classes =
        read_or_remark(scene, control, QUERY(KIND_MACHINE_CLASS, scene->namespace), "MachineClasses");
    return true;
}

bool survey_take(Survey *survey, Scene *scene, GError **error) {
    *survey = (Survey){g_ptr_array_new_with_free_func(case_free), g_ptr_array_new_with_free_func(node_case_free),
                       g_ptr_array_new_with_free_func(object_unref), g_ptr_array_new_with_free_func(object_unref)};
    g_auto(Surveyor) surveyor = {.scene = scene, .survey = survey, .clues.scene = scene};
    if (!scene_look(scene, error) || !read_machines(&surveyor, error))
        return false;
    if (*scene->namespace)
        scene_expect(scene, scene->namespace);
    for (guint i = 0; i < surveyor.machines->len; i++)
        if (begins_namespace(&surveyor, i))
            scene_expect(scene, machine_at(&surveyor, i)->meta.namespace);
    scene_wait(scene);

    read_records(&surveyor);
    sort_records(&surveyor);
    if (!surveyor.machines->len && !survey->released->len && !scene_check_namespace(scene, error))
        return false;
    examine_machines(&surveyor);
    examine_nodes(&surveyor);
    return true;
}
