#include "server/cli/record_output.h"

#include "handlers/records/records.h"
#include "server/cli/machine_output.h"

#include <string.h>

cJSON *record_output_json(const Record *record) {
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "namespace", record->machine_namespace);
    output_set_text(object, "machine", record->machine);
    output_set_text(object, "providerID", record->provider_id);
    output_set_text(object, "node", record->node);
    output_set_text(object, "nodeDoubt", record->node_doubt);
    output_set_text(object, "class", record->class_name);
    output_set_time(object, "time", record->time);
    output_set_text(object, "reason", record->reason);
    output_set_text(object, "trigger", record_trigger_name(record->trigger));
    output_set_text(object, "user", record->user);
    output_set_text(object, "fingerprint", record->fingerprint);
    output_set_text(object, "provider", record->provider);
    output_set_text(object, "region", record->region);
    output_set_text(object, "zone", record->zone);
    output_set_text(object, "lastOperation", record->last_operation);
    output_set_text(object, "configMap", record->meta.name);
    output_set_text(object, "configMapNamespace", record->meta.namespace);
    return object;
}

cJSON *record_output_status_json(const RecordStatus *one) {
    const Record *record = one->record;
    cJSON *object = record_output_json(record), *reclaim = cJSON_AddObjectToObject(object, "reclaim");
    output_set_text(reclaim, "state", feasibility_name(&one->feasibility));
    output_set_text(reclaim, "message", one->feasibility.message);
    json_set(reclaim, cJSON_CreateBool(one->is_automatic), "automatic");
    if (record->failure.count)
        json_set(reclaim, json_new_integer(record->failure.count), "failures");
    output_set_time(reclaim, "lastFailureTime", record->failure.time);
    output_set_text(reclaim, "lastFailure", record->failure.message);
    return object;
}

char *record_output_where(const Record *record) {
    GString *where = g_string_new(NULL);
    for (const char *const *part = KEYS(record->provider, record->region, record->zone); *part; part++)
        if (**part)
            g_string_append_printf(where, "%s%s", where->len ? "/" : "", *part);
    return g_string_free(where, FALSE);
}

char *record_output_vm(const Record *record) {
    return *record->provider_id ? g_strdup(record->provider_id)
                                : g_strconcat("named or tagged ", record->machine, NULL);
}

/* MCM names a Machine after its MachineDeployment. A reference, or NULL. */
static MachineGroup *find_pool(const RecordStatus *one) {
    const ShootClient *client = &one->namespace->client;
    g_autoptr(GPtrArray) pools = kube_list(client->control, QUERY(KIND_MACHINE_DEPLOYMENT, client->namespace), NULL);
    const MachineGroup *best = NULL;
    EACH (const MachineGroup, pool, pools) {
        g_autofree char *prefix = g_strconcat(pool->meta.name, "-", NULL);
        if (g_str_has_prefix(one->record->machine, prefix) &&
            (!best || strlen(pool->meta.name) > strlen(best->meta.name)))
            best = pool;
    }
    return object_ref(best);
}

static void advise(Finding *advice, const Record *record, const char *verb, const char *rest) {
    finding_advise(advice, (Kubectl){false, verb, "", record->machine, record->machine_namespace, rest});
}

static void advise_class(const RecordStatus *one, Finding *advice) {
    const ShootClient *client = &one->namespace->client;
    g_autoptr(MachineGroup) pool = find_pool(one);
    g_autoptr(MachineClass) class =
        pool ? store_get(client->caches->classes, client->namespace, pool->class_name) : NULL;
    g_auto(Feasibility) fit = class ? feasibility_by_class(one->record, class) : (Feasibility){0};
    bool fits = class && fit.state == FEASIBILITY_READY;
    g_autofree char *rest = g_strconcat("--class ", fits ? class->meta.name : "CLASS", NULL);
    plan_next(&advice->plan,
              "To have MCM delete the VM, lend it a class of the same account, region and zone%s. With any other, MCM "
              "reports success and the VM runs on.",
              fits ? ", such as its pool's" : "");
    advise(advice, one->record, KEEPER_NAME " reclaim", rest);
}

static void advise_reclaim(const RecordStatus *one, Finding *advice) {
    const Record *record = one->record;
    const char *namespace = record->machine_namespace;
    switch (one->feasibility.state) {
    case FEASIBILITY_NO_CONTENT: advise_class(one, advice); return;
    case FEASIBILITY_UNDER_WAY: plan_next(&advice->plan, "The record goes when MCM has deleted the VM."); return;
    case FEASIBILITY_NO_PROVIDER_ID:
    case FEASIBILITY_HAS_MACHINE:
        plan_next(&advice->plan,
                  "Look for the VM at the provider. Delete it unless a Machine uses it, and then close the record.");
        advise(advice, record, KEEPER_NAME " records close", NULL);
        return;
    case FEASIBILITY_OTHER_VMS_AT_RISK:
        plan_next(&advice->plan,
                  "Look at those: `status` lists their records and Nodes. If all may go, reclaim them together.");
        finding_advise(advice, (Kubectl){.verb = KEEPER_NAME " reclaim --all", .namespace = namespace});
        return;
    default:
        if (one->feasibility.state == FEASIBILITY_READY)
            plan_next(
                &advice->plan, "%s",
                one->is_automatic
                    ? "mcm-keeper has MCM delete the VM, if the record is as it wrote it. You need not wait for that."
                    : "If the VM may go, have MCM delete it.");
        else
            plan_next(&advice->plan, "Mend that. %s",
                      one->is_automatic ? "mcm-keeper then has MCM delete the VM, or you can."
                                        : "Then have MCM delete the VM, if it may go.");
        advise(advice, record, KEEPER_NAME " reclaim", NULL);
    }
}

static void print_record(const RecordStatus *one, const Finding *advice) {
    const Record *record = one->record;
    g_auto(Table) table = {0};
    table_add_line(&table, "Name:", "%s", record->machine);
    table_add_line(&table, "Namespace:", "%s", record->machine_namespace);
    table_add_line(&table, "Provider ID:", "%s",
                   *record->provider_id ? record->provider_id
                                        : "none; a VM would have the Machine's name, as its name or as a tag");
    if (*record->node_doubt)
        table_add_line(&table, "Node:", "%s (left alone, because %s)", record->node, record->node_doubt);
    else
        table_add_line(&table, "Node:", "%s", record->node);
    const char *const *details = KEYS("Provider:", record->provider, "Region:", record->region, "Zone:", record->zone,
                                      "Last operation:", record->last_operation);
    for (; *details; details += 2)
        if (*details[1])
            table_add(&table, KEYS(details[0], details[1]));
    table_add_line(&table, "State:", "its Machine went %s ago", output_age(record->time).text);
    table_add_line(&table, "Trigger:", "%s%s%s", record_trigger_name(record->trigger), *record->user ? ", by " : "",
                   record->user);
    table_add_line(&table, "Record:", "ConfigMap %s/%s", record->meta.namespace, record->meta.name);
    table_add_line(&table, "Why:", "The VM may still be running: %s. " FATE_OF_UNOWNED_VM, record->reason);
    table_add_line(&table, "Reclaim:", "%s%s%s", feasibility_name(&one->feasibility),
                   one->feasibility.message ? ": " : "", one->feasibility.message ? one->feasibility.message : "");
    if (record->failure.count)
        table_add_line(&table, "Last attempt:", "failed %s ago: %s", output_age(record->failure.time).text,
                       record->failure.message);
    table_add_line(&table, "Next:", "%s", advice->plan.next);
    machine_output_add_advice(&table, advice);
    table_print(&table);
}

bool record_output_explain(CliContext *context, const Story *story, GError **error) {
    g_auto(RecordReport) report = {0};
    if (!record_report_gather(&report, context, KEYS(context->options->machine), error) ||
        !record_report_assess(&report, false, error))
        return false;
    const RecordStatus *latest = report.records->pdata[0];
    EACH (const RecordStatus, one, report.records)
        latest = one->record->time > latest->record->time ? one : latest;
    g_auto(Finding) advice = {0};
    advise_reclaim(latest, &advice);
    if (!output_is_data(context->options)) {
        print_record(latest, &advice);
        if (!story_is_empty(story)) {
            puts("\nFrom the journal:");
            story_print(story);
        }
        return true;
    }
    g_autoptr(cJSON) json = record_output_status_json(latest);
    json_set_text(json, "released", "state");
    output_set_text(json, "next", advice.plan.next);
    machine_output_set_advice(json, &advice);
    if (!story_is_empty(story))
        json_set(json, story_json(story), "journal");
    cli_context_print_data(context, json);
    return true;
}
