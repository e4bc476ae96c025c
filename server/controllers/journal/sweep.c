#include "server/controllers/journal/sweep.h"

#include "handlers/objects/journal.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/work.h"

#define JOURNALS_PER_PAGE 4

static gint64 period(const Policy *policy) { return CLAMP(policy->history_retention, 10 * SECOND, DAY); }

typedef struct {
    gint64 oldest;
    GPtrArray *deletions; /* of Write */
} Sweep;

static void judge(void *data, void *view) {
    Sweep *sweep = data;
    g_autoptr(Journal) journal = view;
    guint damaged;
    bool has_run_out = !journal->has_newer_format && *journal->machine_namespace;
    EACH_OF (const JournalEntry, entry, journal_entries(journal, &damaged))
        has_run_out &= entry->time < sweep->oldest;
    if (has_run_out)
        g_ptr_array_add(sweep->deletions, write_delete(&journal->meta));
}

static bool reconcile(Work *work, GError **error) {
    Loop *loop = work->loop;
    g_autoptr(GPtrArray) deletions = g_ptr_array_new_with_free_func((GDestroyNotify)write_free);
    Sweep sweep = {steady_time_now() - loop->policy->history_retention, deletions};
    work_again_in(work, period(loop->policy));
    if (!kube_list_each(loop->control,
                        QUERY(KIND_JOURNAL, loop->policy->state_namespace, .labels = JOURNAL_SELECTOR,
                              .page_size = JOURNALS_PER_PAGE),
                        judge, &sweep, NULL, error))
        return false;
    EACH (const Write, deletion, deletions) {
        if (!kube_write(loop->control, deletion, &(WriteOptions){.fence = &loop->leads_until}, error))
            return false;
        g_autofree char *subject = resource_subject(KIND_JOURNAL, deletion->namespace, deletion->name);
        log_line(LOG_INFO, subject, reason_name(REASON_JOURNAL_REMOVED), "Deleting it: all its entries have run out");
    }
    return true;
}

static void begin_term(Loop *loop) {
    const Policy *policy = loop->policy;
    if (!*policy->namespace && !policy->seed && !policy->observe)
        loop_enqueue_after(loop, &journal_sweep_controller, "", "", MIN(period(policy), HOUR), "start");
}

const Controller journal_sweep_controller = {"journal-sweep", LANE_DELETIONS, .reconcile = reconcile,
                                             .begin_term = begin_term};
