#include "handlers/class/revisions.h"

#include "handlers/objects/changes.h"

static bool has_content_of(const Revision *revision, const Revision *other) {
    return g_str_equal(revision->fingerprint.hex, other->fingerprint.hex);
}

/* Numbers only rise, and a revision keeps its own where it can. */
static void append(GArray *revisions, const Revision *revision) {
    const Revision *last = revisions_last(revisions);
    if (last && has_content_of(revision, last))
        return;
    Revision numbered = *revision;
    numbered.number = MAX(revision->number, (last ? last->number : 0) + 1);
    numbered.time = MAX(revision->time, last ? last->time : 0);
    g_array_append_val(revisions, numbered);
    if (revisions->len > MAX_REVISIONS)
        g_array_remove_index(revisions, 0);
    for (guint i = 0; numbered.number > MAX_REVISION_NUMBER && i < revisions->len; i++) /* only a forgery gets there */
        g_array_index(revisions, Revision, i).number = i + 1;
}

static bool has_content(const GArray *revisions, const Revision *wanted) {
    for (guint i = 0; i < revisions->len; i++)
        if (has_content_of(&g_array_index(revisions, Revision, i), wanted))
            return true;
    return false;
}

/* By their latest revisions, and an empty list first. */
static int by_end(const void *a, const void *b) {
    const Revision *left = revisions_last(*(GArray *const *)a), *right = revisions_last(*(GArray *const *)b);
    if (!left || !right)
        return (left != NULL) - (right != NULL);
    if (left->time != right->time)
        return left->time > right->time ? 1 : -1;
    return (left->number > right->number) - (left->number < right->number);
}

/* Each list counts up to where the next begins, so merging the result with its parts again changes nothing.
 * What a later list has pieced together from snapshots, an earlier one knows better. */
GArray *revisions_merge(GPtrArray *histories) {
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    EACH (const History, history, histories)
        g_ptr_array_add(lists, history_revisions(history));
    g_ptr_array_sort(lists, by_end);
    GArray *merged = revisions_new();
    EACH (const GArray, list, lists) {
        guint first = 0;
        while (merged->len && first < list->len && g_array_index(list, Revision, first).source == SOURCE_SNAPSHOT)
            first++;
        while (first < list->len && merged->len &&
               revisions_last(merged)->time >= g_array_index(list, Revision, first).time)
            g_array_set_size(merged, merged->len - 1);
        for (guint j = first; j < list->len; j++)
            append(merged, &g_array_index(list, Revision, j));
    }
    return merged;
}

static int by_time(const void *a, const void *b) {
    const Revision *left = a, *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

static void add_found(GArray *revisions, const HistoryFacts *facts) {
    g_autoptr(GArray) found = g_array_copy(facts->found);
    g_array_sort(found, by_time);
    for (guint i = 0; i < found->len; i++) {
        const Revision *revision = &g_array_index(found, Revision, i);
        if (!has_content(facts->pending, revision) && !has_content(revisions, revision))
            append(revisions, revision);
    }
}

static bool ends_with(const GArray *revisions, const GArray *pending, guint count) {
    for (guint i = 0; i < count; i++) {
        const Revision *noted = &g_array_index(revisions, Revision, revisions->len - count + i);
        const Revision *revision = &g_array_index(pending, Revision, i);
        if (!has_content_of(revision, noted) || revision->time > noted->time)
            return false;
    }
    return true;
}

/* Pending revisions may have been written already, with a reply that got lost. */
static guint count_noted(const GArray *revisions, const GArray *pending) {
    guint count = MIN(revisions->len, pending->len);
    while (!ends_with(revisions, pending, count))
        count--;
    return count;
}

/* What a replica has kept while another was leading. */
static bool is_stale(const HistoryFacts *facts, const GArray *stored, const Revision *revision) {
    bool is_present = revision == revisions_last(facts->pending) && facts->pending_is_present;
    return !is_present && has_content(stored, revision) && revision->time < revisions_last(stored)->time;
}

static GArray *gather_revisions(const HistoryFacts *facts) {
    g_autoptr(GArray) stored = revisions_merge(facts->stored);
    GArray *revisions = g_array_copy(stored);
    if (!revisions->len && facts->in_use)
        add_found(revisions, facts);
    for (guint i = count_noted(stored, facts->pending); i < facts->pending->len; i++)
        if (!is_stale(facts, stored, &g_array_index(facts->pending, Revision, i)))
            append(revisions, &g_array_index(facts->pending, Revision, i));
    return revisions;
}

/* A restore brings the time of another cluster, and the Machines may be yet to come. */
static gint64 expiry_of(const History *history, const Policy *policy) {
    return MAX(history->unused_since, history->meta.created_at) + policy->history_retention;
}

static bool has_newer_format(const HistoryFacts *facts) {
    EACH (const History, history, facts->stored)
        if (history->has_newer_format)
            return true;
    return false;
}

bool revisions_are_settled(const HistoryFacts *facts, const Policy *policy, Plan *plan) {
    if (has_newer_format(facts))
        return true;
    if (!facts->stored->len)
        return !facts->pending->len && !(facts->in_use && facts->found->len);
    const History *history = facts->stored->pdata[0];
    if (facts->stored->len > 1 || !history->count || !g_str_equal(history->meta.name, facts->name) ||
        facts->in_use == (history->unused_since != 0))
        return false;
    for (guint i = 0; i < facts->pending->len; i++)
        if (hash_shorten(g_array_index(facts->pending, Revision, i).fingerprint.hex) !=
            history->fingerprints[history->count - 1])
            return false;
    if (!facts->in_use && facts->now >= expiry_of(history, policy))
        return false;
    plan->recheck_at = facts->in_use ? 0 : expiry_of(history, policy);
    return true;
}

static bool is_stored(const History *history, const GArray *revisions, bool in_use) {
    g_autoptr(GArray) stored = history_revisions(history);
    if (stored->len != revisions->len || in_use == (history->unused_since != 0))
        return false;
    for (guint i = 0; i < stored->len; i++) {
        const Revision *old = &g_array_index(stored, Revision, i), *new = &g_array_index(revisions, Revision, i);
        if (old->number != new->number || !has_content_of(old, new))
            return false;
    }
    return true;
}

static void plan_removal(const History *history, const char *cause, Plan *plan) {
    plan_step(plan, write_delete(&history->meta));
    plan_because(plan, REASON_HISTORY_REMOVED, "Deleting the history %s: %s", history->meta.name, cause);
}

void revisions_decide(const HistoryFacts *facts, const Policy *policy, Plan *plan) {
    if (has_newer_format(facts))
        return;
    const History *ours = NULL, *other = NULL;
    EACH (const History, history, facts->stored)
        *(g_str_equal(history->meta.name, facts->name) ? &ours : &other) = history;
    g_autoptr(GArray) revisions = gather_revisions(facts);
    if (revisions->len && (!ours || !is_stored(ours, revisions, facts->in_use))) {
        Write *write =
            write_patch_or_create(ours ? &ours->meta : NULL, KIND_HISTORY, policy->state_namespace, facts->name);
        history_build(plan_step(plan, write), facts->namespace, facts->class_name, revisions,
                      facts->in_use ? 0 : facts->now);
        plan_because(plan, REASON_HISTORY_SAVED, "Saving the history up to revision %s%s",
                     integer_format(revisions_last(revisions)->number).text,
                     facts->in_use ? "" : "; the class and its Machines are gone");
    } else if (other) {
        plan_removal(other, "it has become part of another", plan);
    } else if (ours && !revisions->len) {
        plan_removal(ours, "it has no revision", plan);
    } else if (ours && !facts->in_use && facts->now >= expiry_of(ours, policy)) {
        plan_removal(ours, "the class and its Machines have been gone for --history-retention", plan);
    } else if (ours && !facts->in_use) {
        plan->recheck_at = expiry_of(ours, policy);
    }
}

void revisions_attribute(Revision *revision, const char *before, Json class, gint64 now) {
    g_autoptr(MachineClass) view = machine_class_parse(KIND_MACHINE_CLASS, class, NULL);
    if (!g_str_equal(view->fingerprint.hex, revision->fingerprint.hex))
        return;
    g_autoptr(GArray) changes = changes_between(json_trusted(before), json_trusted(view->content));
    Json owner = changes_owner(changes, json_at(class, "metadata", "managedFields"));
    author_set(revision->manager, json_get(owner, "manager"));
    revision->time = owner.start ? time_from_json(json_get(owner, "time")) : now / SECOND * SECOND;
}
