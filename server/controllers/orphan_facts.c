#include "server/controllers/orphan_facts.h"

#include "handlers/reconcile/release.h"
#include "handlers/reconcile/stand_in.h"

/* A class's reference without a namespace means the class's own. */
static bool get_secret(KubeClient *client, Json reference, const char *class_namespace, Object **secret,
                       GError **error) {
    g_autofree char *name = json_string(json_get(reference, "name"));
    g_autofree char *namespace = json_string(json_get(reference, "namespace"));
    return kube_get(client, QUERY(KIND_SECRET, *namespace ? namespace : class_namespace, name), secret, error);
}

static bool gather_secrets(KubeClient *client, OrphanFacts *facts, GError **error) {
    const char *namespace = facts->machine->meta.namespace;
    Json secret_ref, credentials_ref;
    json_pick(json_trusted(facts->snapshot->content), {"secretRef", &secret_ref},
              {"credentialsSecretRef", &credentials_ref});
    g_autoptr(Object) secret = NULL;
    g_autoptr(Object) credentials = NULL;
    g_autoptr(Object) placeholder = NULL;
    if (!get_secret(client, secret_ref, namespace, &secret, error) ||
        !get_secret(client, credentials_ref, namespace, &credentials, error) ||
        !kube_get(client, QUERY(KIND_SECRET, namespace, stand_in_name(facts->machine).text), &placeholder, error))
        return false;
    bool has_secret_ref = json_type(secret_ref) == JSON_OBJECT,
         has_credentials_ref = json_type(credentials_ref) == JSON_OBJECT;
    facts->credentials_exist = has_credentials_ref ? credentials != NULL : secret || !has_secret_ref;
    facts->user_data_gone = has_credentials_ref && has_secret_ref && !secret;
    facts->placeholder_exists = placeholder != NULL;
    return true;
}

static bool gather_stand_in(KubeClient *client, const Policy *policy, OrphanFacts *facts, GError **error) {
    const Machine *machine = facts->machine;
    g_autofree char *name = snapshot_name(machine->meta.namespace, machine->class_fingerprint);
    if (*machine->class_fingerprint &&
        !kube_get(client, QUERY(KIND_CONFIG_MAP, policy->state_namespace, name, .parse = snapshot_parse),
                  &facts->snapshot, error))
        return false;
    if (facts->class)
        facts->stand_in = object_ref(facts->class);
    if (!facts->snapshot || facts->snapshot->state != SNAPSHOT_SOUND)
        return true;
    return gather_secrets(client, facts, error) &&
           (facts->stand_in ||
            kube_get(client, QUERY(KIND_MACHINE_CLASS, machine->meta.namespace, stand_in_name(machine).text),
                     &facts->stand_in, error));
}

/* This only spares a write that would be refused, so an answer that we may not have counts as "no". */
static bool is_terminating(KubeClient *client, const char *name) {
    g_autoptr(Object) namespace = NULL;
    return kube_get(client, QUERY(KIND_NAMESPACE, .name = name), &namespace, NULL) && namespace &&
           namespace->deleted_at;
}

static bool gather_record(KubeClient *client, const Policy *policy, OrphanFacts *facts, GError **error) {
    g_autofree char *name = record_name(facts->machine);
    g_autoptr(Object) record = NULL;
    /* An operator's release does not wait for a record that cannot be had. Writing it will tell. */
    bool optional = facts->machine->release_now;
    if (!kube_get(client, QUERY(KIND_CONFIG_MAP, policy->state_namespace, name), &record, optional ? NULL : error) &&
        !optional)
        return false;
    facts->recorded |= record != NULL;
    return true;
}

static bool gather_situation(KubeClient *client, const Policy *policy, OrphanFacts *facts, GError **error) {
    const char *namespace = facts->machine->meta.namespace;
    if (!gather_record(client, policy, facts, error))
        return false;
    if (facts->machine->release_now)
        return true;
    facts->namespace_terminating = is_terminating(client, namespace);
    facts->state_namespace_terminating = g_str_equal(namespace, policy->state_namespace)
                                             ? facts->namespace_terminating
                                             : is_terminating(client, policy->state_namespace);
    return gather_stand_in(client, policy, facts, error);
}

static bool gather_rivals(KubeClient *client, OrphanFacts *facts, GError **error) {
    const Machine *machine = facts->machine;
    g_autofree char *selector = g_strconcat(LABEL_NODE "=", machine->node_name, NULL);
    g_autoptr(GPtrArray) machines =
        kube_list(client, QUERY(KIND_MACHINE, machine->meta.namespace, .labels = selector), error);
    for (guint i = 0; machines && i < machines->len; i++)
        facts->node_has_other_machine |= !g_str_equal(((const Object *)machines->pdata[i])->uid, machine->meta.uid);
    return machines != NULL;
}

static bool gather_node(const Clusters *clusters, OrphanFacts *facts, GError **error) {
    g_autoptr(GError) fault = NULL;
    g_autofree char *on_node = g_strconcat("spec.nodeName=", facts->machine->node_name, NULL);
    if (kube_get(clusters->target, QUERY(KIND_NODE, .name = facts->machine->node_name), &facts->node, &fault) &&
        facts->node) {
        if (!gather_rivals(clusters->control, facts, error))
            return false;
        if (!release_node_doubt(facts))
            facts->pods = kube_list(clusters->target, QUERY(KIND_POD, .fields = on_node), &fault);
    }
    facts->target_fault = fault ? g_strdup(fault->message) : NULL;
    return true;
}

static bool gather_records(const Clusters *clusters, const Policy *policy, OrphanFacts *facts, GError **error) {
    if (facts->recorded || facts->machine->release_now)
        return true;
    g_autofree char *selector =
        g_strconcat(RECORD_SELECTOR "," LABEL_NAMESPACE "=", facts->machine->meta.namespace, NULL);
    facts->records =
        kube_list(clusters->control,
                  QUERY(KIND_CONFIG_MAP, policy->state_namespace, .labels = selector, .parse = record_parse), error);
    return facts->records != NULL;
}

bool orphan_facts_gather(const Clusters *clusters, const Policy *policy, const Object *machine, OrphanFacts *facts,
                         GError **error) {
    KubeClient *control = clusters->control;
    facts->now = g_get_real_time();
    if (!kube_get(control, QUERY(KIND_MACHINE, machine->namespace, machine->name), &facts->machine, error))
        return false;
    if (facts->machine && !g_str_equal(facts->machine->meta.uid, machine->uid))
        g_clear_pointer(&facts->machine, object_unref);
    if (!facts->machine)
        return true;
    if (!kube_get(control, QUERY(KIND_MACHINE_CLASS, machine->namespace, facts->machine->class_name), &facts->class,
                  error))
        return false;
    if (facts->machine->paused || !orphan_is_ours(facts->machine, facts->class))
        return true;
    return gather_situation(control, policy, facts, error);
}

static bool is_unchanged(KubeClient *client, const Query *query, const Object *before, GError **error) {
    g_autoptr(Object) now = NULL;
    return kube_get(client, query, &now, error) &&
           (g_strcmp0(now ? now->resource_version : NULL, before ? before->resource_version : NULL) == 0 ||
            kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine or its class changed while the rest was read"));
}

/* The target may have been slow, and a write to the Node has no precondition on the Machine or its class. */
bool orphan_facts_gather_release(const Clusters *clusters, const Policy *policy, OrphanFacts *facts, GError **error) {
    const Machine *machine = facts->machine;
    const char *namespace = machine->meta.namespace;
    facts->has_target = clusters->target != NULL;
    return (!facts->has_target || gather_node(clusters, facts, error)) &&
           gather_records(clusters, policy, facts, error) &&
           is_unchanged(clusters->control, QUERY(KIND_MACHINE_CLASS, namespace, machine->class_name),
                        (const Object *)facts->class, error) &&
           is_unchanged(clusters->control, QUERY(KIND_MACHINE, namespace, machine->meta.name), &machine->meta, error);
}
