#include "server/cli/extra_reads.h"

#include "handlers/objects/class_secrets.h"

void extra_reads_clear(ExtraReads *extra_reads) {
    g_clear_pointer(&extra_reads->secrets, g_hash_table_unref);
    g_clear_pointer(&extra_reads->budgets, g_ptr_array_unref);
    g_clear_pointer(&extra_reads->creations, g_ptr_array_unref);
    g_clear_pointer(&extra_reads->findings, g_hash_table_unref);
    g_clear_pointer(&extra_reads->losses, g_hash_table_unref);
}

/* The Secrets of one name: first in one namespace, then in all. */
typedef struct {
    Store *found;
    char *namespace; /* "" for all */
} SecretsByName;

static void secrets_free(void *data) {
    SecretsByName *secrets = data;
    store_free(secrets->found);
    g_free(secrets->namespace);
    g_free(secrets);
}

/* Gardener gives the credentials the same name in every shoot, so a whole seed takes two requests. */
static bool is_missing(ExtraReads *extra_reads, const char *namespace, const char *name) {
    if (extra_reads->secrets_refused)
        return false;
    if (!extra_reads->secrets)
        extra_reads->secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, secrets_free);
    SecretsByName *secrets = g_hash_table_lookup(extra_reads->secrets, name);
    if (!secrets || (*secrets->namespace && !g_str_equal(secrets->namespace, namespace))) {
        const char *scope = secrets && text_is_object_name(name) ? "" : namespace;
        secrets = NEW(SecretsByName, store_new(NO_INDEXES, NULL, NULL), g_strdup(scope));
        g_hash_table_replace(extra_reads->secrets, g_strdup(name), secrets);
        g_autoptr(GError) error = NULL;
        if (!kube_fill(extra_reads->context->clusters->control, QUERY(KIND_SECRET, scope, name), secrets->found,
                       &error)) {
            warnings_add_unreadable(&extra_reads->context->warnings, "Secrets", error);
            extra_reads->secrets_refused = true;
            return false;
        }
    }
    g_autoptr(Object) secret = store_get(secrets->found, namespace, name);
    return !secret;
}

/* Once there is a VM, its userData is missed only in the deletion, which then gets a stand-in. */
char *extra_reads_missing_secret(ExtraReads *extra_reads, const Machine *machine, const MachineClass *class) {
    const char *namespace = class->meta.namespace;
    g_auto(ClassSecrets) secrets = class_secrets_of(class->content, namespace);
    if (secrets.credentials && is_missing(extra_reads, namespace, secrets.credentials))
        return g_strdup(secrets.credentials);
    if (secrets.user_data && !*machine->provider_id && is_missing(extra_reads, namespace, secrets.user_data))
        return g_strdup(secrets.user_data);
    return NULL;
}

void extra_reads_add_pods(ExtraReads *extra_reads, KubeClient *target, Symptoms *symptoms) {
    g_autoptr(GError) no_budgets = NULL, no_pods = NULL;
    if (target != extra_reads->target) {
        g_clear_pointer(&extra_reads->budgets, g_ptr_array_unref);
        extra_reads->budgets_asked = extra_reads->pods_refused = false;
        extra_reads->target = target;
    }
    if (!extra_reads->budgets_asked && diagnosis_draining_since(symptoms->machine, symptoms->node)) {
        extra_reads->budgets = kube_list(target, QUERY(KIND_BUDGET), &no_budgets);
        extra_reads->budgets_asked = true;
    }
    symptoms->budgets = extra_reads->budgets;
    if (!extra_reads->pods_refused && diagnosis_needs_pods(symptoms)) {
        g_autofree char *on_node = pod_selector_for_node(symptoms->node->meta.name);
        symptoms->pods = kube_list(target, QUERY(KIND_POD, .fields = on_node), &no_pods);
    }
    extra_reads->pods_refused |= no_pods != NULL;
    if (no_budgets)
        warnings_add_unreadable(&extra_reads->context->warnings, "disruption budgets", no_budgets);
    if (no_pods)
        warnings_add_unreadable(&extra_reads->context->warnings, "pods", no_pods);
}

/* Whoever may not read the namespace still learns that MCM is down. */
bool extra_reads_is_terminating(ExtraReads *extra_reads, const char *namespace) {
    CliContext *context = extra_reads->context;
    Store *all = extra_reads->namespaces_refused ? NULL
                                                 : sources_get(context->sources, context->clusters->control,
                                                               QUERY(KIND_NAMESPACE, .name = context->namespace), NULL);
    extra_reads->namespaces_refused = !all;
    g_autoptr(Object) found = store_get(all, "", namespace);
    return found && found->deleted_at;
}

static void list_events(ExtraReads *extra_reads, Query query, ListVisitor *visit, void *data) {
    g_autoptr(GError) error = NULL;
    query.namespace = extra_reads->context->namespace;
    if (!kube_list_each(extra_reads->context->clusters->control, &query, visit, data, NULL, &error))
        warnings_add_unreadable(&extra_reads->context->warnings, "Events", error);
}

static void note_finding(void *findings, void *event) {
    g_hash_table_replace(findings, (char *)((FindingEvent *)event)->about_uid, event);
}

GHashTable *extra_reads_findings(ExtraReads *extra_reads) {
    if (!extra_reads->findings) {
        extra_reads->findings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, object_unref);
        list_events(extra_reads, *QUERY(KIND_EVENT, .labels = FINDING_SELECTOR, .parse = finding_event_parse),
                    note_finding, extra_reads->findings);
    }
    return extra_reads->findings;
}

static void note_creation(void *creations, void *event) { g_ptr_array_add(creations, event); }

GPtrArray *extra_reads_creations(ExtraReads *extra_reads) {
    if (!extra_reads->creations) {
        extra_reads->creations = views_new();
        list_events(extra_reads,
                    *QUERY(KIND_EVENT, .fields = "involvedObject.kind=MachineSet,reason=SuccessfulCreate",
                           .parse = whole_object_parse),
                    note_creation, extra_reads->creations);
    }
    return extra_reads->creations;
}

static void note_loss(void *losses, void *view) {
    g_autoptr(WholeObject) event = view;
    g_hash_table_replace(losses, json_string(json_at(json_trusted(event->json), "involvedObject", "uid")),
                         g_memdup2(&event->meta.created_at, sizeof event->meta.created_at));
}

gint64 extra_reads_class_lost_at(ExtraReads *extra_reads, const Machine *machine) {
    if (!extra_reads->losses) {
        g_autofree char *selector =
            g_strconcat("source=" KEEPER_NAME ",reason=", reason_name(REASON_CLASS_MISSING), NULL);
        extra_reads->losses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        list_events(extra_reads, *QUERY(KIND_EVENT, .fields = selector, .parse = whole_object_parse), note_loss,
                    extra_reads->losses);
    }
    const gint64 *time = g_hash_table_lookup(extra_reads->losses, machine->meta.uid);
    return time ? *time : 0;
}
