#include "server/cli/status_summary.h"

#include "server/cli/pool_output.h"
#include "server/cli/status_output.h"

#include <stdio.h>

/* A row of a pool can take two lines of 80 columns, and a cause five. */
#define FIRST_POOLS 5
#define MAX_SUMMARIES 5
#define MAX_CAUSE 320
#define MAX_NAMED_POOLS 3

static int most_lacking_first(const void *a, const void *b) {
    const Pool *left = *(const Pool *const *)a, *right = *(const Pool *const *)b;
    gint64 left_lacks = left->desired - left->ready, right_lacks = right->desired - right->ready;
    return (left_lacks < right_lacks) - (left_lacks > right_lacks);
}

static GPtrArray *stuck_pools(const StatusReport *report) {
    GPtrArray *stuck = g_ptr_array_new();
    EACH (Pool, pool, report->pools)
        if (pool->finding.plan.reason)
            g_ptr_array_add(stuck, pool);
    g_ptr_array_sort(stuck, most_lacking_first);
    return stuck;
}

static void print_pools(const CliContext *context, const StatusReport *report, GPtrArray *pools, guint from, guint to) {
    g_auto(Table) table = {0};
    status_add_cells(&table, context,
                     KEYS("NAMESPACE", "POOL", "ZONE", "DESIRED", "READY", "UP-TO-DATE", "REASON", "FOR"));
    for (guint i = from; i < MIN(to, pools->len); i++) {
        const Pool *pool = pools->pdata[i];
        g_autofree char *zone = pool_output_zone(report, pool), *with_kind = pool_output_name(pool);
        ShortText desired = integer_format(pool->desired), ready = integer_format(pool->ready);
        ShortText up_to_date = integer_format(pool->up_to_date), lasted = output_age(pool->finding.since);
        status_add_cells(&table, context,
                         KEYS(pool->group->meta.namespace,
                              pool->group->meta.kind == KIND_MACHINE_SET ? with_kind : pool->group->meta.name, zone,
                              desired.text, ready.text, up_to_date.text, reason_name(pool->finding.plan.reason),
                              lasted.text));
    }
    table_print(&table);
}

static GPtrArray *summarise_machines(const StatusReport *report) {
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    for (guint i = 0; i < report->machines->len; i++) {
        const MachineStatus *one = report->machines->pdata[i];
        if (reason_is_stuck(one->finding.plan.reason) || one->is_orphan)
            g_ptr_array_add(held, report->examined->pdata[i]);
    }
    return summaries_of(held);
}

typedef struct {
    const Pool *pool;
    guint count;
} Share;

/* Of Share: the pools that a summary's Machines are in. */
static GArray *shares_of(const StatusReport *report, const Summary *summary) {
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    EACH (Examined, member, summary->members)
        g_hash_table_add(members, member);
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(Share));
    EACH (const Pool, pool, report->pools) {
        Share share = {pool, 0};
        EACH (const Examined, member, pool->finding.plan.reason || pool->deleting ? pool->members : NULL)
            share.count += g_hash_table_contains(members, member);
        if (share.count)
            g_array_append_val(shares, share);
    }
    return shares;
}

static void print_cause(const char *heading, const char *cause) {
    g_autofree char *shown = text_printable(cause, MAX_CAUSE);
    output_paragraph(0, heading);
    output_paragraph(2, shown);
}

static void print_summary(const StatusReport *report, const Summary *summary) {
    const Examined *first = summary->members->pdata[0];
    g_autoptr(GArray) shares = shares_of(report, summary);
    g_autoptr(GString) heading = g_string_new(reason_name(summary->reason));
    if (summary->members->len == 1)
        g_string_append_printf(heading, ": Machine %s", first->machine->meta.name);
    else
        g_string_append_printf(heading, ": %u Machines", summary->members->len);
    if (shares->len > MAX_NAMED_POOLS)
        g_string_append_printf(heading, " in %u pools", shares->len);
    for (guint i = 0; summary->members->len > 1 && shares->len <= MAX_NAMED_POOLS && i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        g_string_append_printf(heading, ", %u in %s", share->count, share->pool->group->meta.name);
    }
    print_cause(heading->str, summary->cause);
}

/* Pools with one message are told together. A pool whose Machines are stuck has their summary. */
static void print_pool_causes(GPtrArray *pools) {
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Pool, pool, pools) {
        char *message = pool->finding.plan.message;
        if (pool->finding.plan.reason != REASON_MACHINES_STUCK)
            g_hash_table_insert(counts, message,
                                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, message)) + 1));
    }
    guint printed = 0;
    EACH (const Pool, pool, pools) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, pool->finding.plan.message));
        if (!g_hash_table_remove(counts, pool->finding.plan.message) || printed++ >= MAX_SUMMARIES)
            continue;
        g_autofree char *name = pool_output_name(pool);
        g_autofree char *heading = count == 1
                                       ? g_strconcat(reason_name(pool->finding.plan.reason), ": ", name, NULL)
                                       : g_strdup_printf("%s: %u pools", reason_name(pool->finding.plan.reason), count);
        print_cause(heading, pool->finding.plan.message);
    }
}

bool status_summary_print(const CliContext *context, const StatusReport *report) {
    g_autoptr(GPtrArray) pools = stuck_pools(report);
    g_autoptr(GPtrArray) summaries = summarise_machines(report);
    if (pools->len)
        print_pools(context, report, pools, 0, FIRST_POOLS);
    if (pools->len > FIRST_POOLS)
        printf("... and %u more, below.\n", pools->len - FIRST_POOLS);
    if (pools->len)
        putchar('\n');
    guint others = 0;
    for (guint i = 0; i < summaries->len; i++) {
        const Summary *summary = summaries->pdata[i];
        if (i < MAX_SUMMARIES)
            print_summary(report, summary);
        else
            others += summary->members->len;
    }
    if (others)
        printf("Other causes: %u more; -o wide shows each.\n", others);
    print_pool_causes(pools);
    if (pools->len > FIRST_POOLS) {
        putchar('\n');
        print_pools(context, report, pools, FIRST_POOLS, pools->len);
    }
    return pools->len || summaries->len;
}

static cJSON *summary_json(const StatusReport *report, const Summary *summary) {
    cJSON *object = cJSON_CreateObject();
    output_set_text(object, "reason", reason_name(summary->reason));
    output_set_text(object, "cause", summary->cause);
    json_set(object, json_new_integer(summary->members->len), "count");
    cJSON *pools = cJSON_AddArrayToObject(object, "pools");
    g_autoptr(GArray) shares = shares_of(report, summary);
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        cJSON *pool = cJSON_CreateObject();
        output_set_text(pool, "namespace", share->pool->group->meta.namespace);
        output_set_text(pool, "name", share->pool->group->meta.name);
        json_set(pool, json_new_integer(share->count), "count");
        cJSON_AddItemToArray(pools, pool);
    }
    return object;
}

void status_summary_add_json(cJSON *out, const StatusReport *report) {
    cJSON *stuck = cJSON_AddArrayToObject(out, "pools"), *progressing = cJSON_AddArrayToObject(out, "progressing");
    EACH_OF (const Pool, pool, stuck_pools(report))
        cJSON_AddItemToArray(stuck, pool_output_json(report, pool));
    EACH (const Pool, pool, report->pools)
        if (!pool->finding.plan.reason && !pool_is_settled(pool))
            cJSON_AddItemToArray(progressing, pool_output_json(report, pool));
    cJSON *summaries = cJSON_AddArrayToObject(out, "summaries");
    EACH_OF (const Summary, summary, summarise_machines(report))
        cJSON_AddItemToArray(summaries, summary_json(report, summary));
}

enum { STARTING, UNHEALTHY, UPDATING, DELETING, AT_REST };

static int activity_of(const Examined *one) {
    const Machine *machine = one->machine;
    if (machine->meta.deleted_at)
        return DELETING;
    if (machine_is_starting(machine))
        return STARTING;
    if (g_str_has_prefix(machine->phase, "InPlace") || diagnosis_draining_since(machine, one->node))
        return UPDATING;
    return pool_member_is_ready(one) ? AT_REST : UNHEALTHY;
}

char *status_summary_on_the_way(const StatusReport *report) {
    static const char *const words[] = {"starting", "unhealthy", "being updated in place", "deleting"};
    gint64 pools = 0, desired = 0, ready = 0, up_to_date = 0, counts[AT_REST + 1] = {0};
    EACH (const Pool, pool, report->pools) {
        if (pool->finding.plan.reason || pool_is_settled(pool))
            continue;
        pools++;
        desired += pool->desired;
        ready += pool->ready;
        up_to_date += pool->up_to_date;
    }
    for (guint i = 0; i < report->machines->len; i++)
        if (!status_is_notable(machine_output_state(report->machines->pdata[i])))
            counts[activity_of(report->examined->pdata[i])]++;
    g_autoptr(GString) text = g_string_new(NULL);
    if (pools)
        g_string_printf(text, "%s %s (%s desired, %s ready, %s up to date)", integer_format(pools).text,
                        pools == 1 ? "pool" : "pools", integer_format(desired).text, integer_format(ready).text,
                        integer_format(up_to_date).text);
    for (int activity = 0; activity < AT_REST; activity++)
        if (counts[activity])
            g_string_append_printf(text, "%s%s %s %s", text->len ? ", " : "", integer_format(counts[activity]).text,
                                   counts[activity] == 1 ? "Machine" : "Machines", words[activity]);
    return text->len ? g_strconcat("On the way: ", text->str, ".", NULL) : NULL;
}
