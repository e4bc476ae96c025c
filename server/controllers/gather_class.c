#include "server/controllers/gather_class.h"

#include "handlers/reconcile/collector.h"
#include "handlers/reconcile/stand_in_content.h"
#include "server/shoots/content.h"

static void keep_stand_in(OrphanFacts *facts) {
    object_unref(facts->stand_in);
    facts->stand_in = object_ref(facts->class);
    g_strlcpy(facts->stand_in_name.text, facts->class->meta.name, sizeof facts->stand_in_name.text);
    facts->uses_earlier = facts->machine->earlier_snapshot_used;
}

static bool read_stand_in(Gathering *gathering, const Shoot *shoot, OrphanFacts *facts, GError **error) {
    g_clear_pointer(&facts->stand_in, object_unref);
    return gathering_get(gathering, FACT_STAND_IN,
                         QUERY(KIND_MACHINE_CLASS, shoot->namespace, facts->stand_in_name.text), &facts->stand_in,
                         error);
}

bool gather_stand_in(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    if (stand_in_is_final(facts)) {
        keep_stand_in(facts);
        return true;
    }
    if (!*stand_in_latest_fingerprint(facts))
        return true;
    facts->stand_in_name = snapshot_stand_in_name(stand_in_latest_fingerprint(facts));
    return read_stand_in(gathering, shoot, facts, error);
}

/* It only words a message, so one that cannot be read counts as none. */
static History *find_history(Gathering *gathering, Shoot *shoot, const Machine *machine) {
    const char *namespace = shoot->policy.state_namespace;
    ShortText key = machine_class_key(shoot->namespace, machine->class_name);
    g_autofree char *selector = g_strconcat(HISTORY_SELECTOR "," LABEL_CLASS_KEY "=", key.text, NULL);
    g_autoptr(GPtrArray) found = NULL;
    if (shoot->caches->histories)
        found = store_find(shoot->caches->histories, HISTORIES_BY_KEY, namespace, key.text);
    else if (!(gathering->unreadable & FACT_SNAPSHOT))
        found = gathering_list(gathering, FACT_SNAPSHOT,
                               QUERY(KIND_HISTORY, namespace, .labels = selector, .parse = history_parse_fully), NULL);
    if (!found)
        gathering->unreadable |= FACT_SNAPSHOT;
    return found && found->len && ((const History *)found->pdata[0])->count ? object_ref(found->pdata[0]) : NULL;
}

static bool read_contents(Shoot *shoot, OrphanFacts *facts, Look *look, GError **error) {
    const Machine *machine = facts->machine;
    if (!orphan_facts_content(facts) && !content_find(shoot, machine, look, &facts->snapshot, error))
        return false;
    if (!orphan_facts_content(facts) && facts->class) { /* the right content is still lost */
        keep_stand_in(facts);
        return true;
    }
    bool is_lost = !orphan_facts_content(facts) && !facts->snapshot;
    if (!content_read_sound(shoot, is_lost ? machine->earlier_fingerprint : "", look, &facts->earlier, error) ||
        !content_read_sound(shoot, stand_in_wanted_created(facts), look, &facts->created, error))
        return false;
    stand_in_choose(facts);
    return true;
}

bool gather_snapshot(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    if (stand_in_is_final(facts))
        return true;
    Look look = gathering_look(gathering, FACT_SNAPSHOT);
    if (!read_contents(shoot, facts, &look, error))
        return false;
    gathering->requested |= look.requested;
    if (!*stand_in_latest_fingerprint(facts))
        facts->history = find_history(gathering, shoot, facts->machine);
    return !facts->substitute || read_stand_in(gathering, shoot, facts, error);
}

static bool check_gone(Gathering *gathering, const char *secret_name, bool *gone, GError **error) {
    g_autoptr(Object) secret = NULL;
    if (!gathering_get(gathering, FACT_SECRETS,
                       QUERY(KIND_SECRET, gathering->examination->shoot->namespace, secret_name), &secret, error))
        return false;
    *gone = !secret;
    return true;
}

bool gather_sibling(Gathering *gathering, const OrphanFacts *facts, bool in_same_place, MachineClass **found,
                    GError **error) {
    const Shoot *shoot = gathering->examination->shoot;
    const char *content = facts->substitute ? facts->substitute : orphan_facts_content(facts);
    g_autoptr(GPtrArray) classes = shoot->caches->classes ? store_in(shoot->caches->classes, shoot->namespace) : NULL;
    for (guint i = 0; classes && i < classes->len && !*found; i++) {
        const MachineClass *class = classes->pdata[i];
        if (!collector_is_sibling(class, content) || (in_same_place && !collector_lists_the_same(class, content)))
            continue;
        g_auto(ClassSecrets) secrets = class_secrets_of(class->content, shoot->namespace);
        bool is_of_no_use = !secrets.user_data && !in_same_place;
        if (secrets.user_data && !check_gone(gathering, secrets.user_data, &is_of_no_use, error))
            return false;
        *found = is_of_no_use ? NULL : object_ref(class);
    }
    return true;
}

bool gather_secrets(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    const char *content = orphan_facts_content(facts);
    facts->secrets = class_secrets_of(content ? content : "", shoot->namespace);
    const ClassSecrets *secrets = &facts->secrets;
    if (secrets->credentials && !check_gone(gathering, secrets->credentials, &facts->credentials_gone, error))
        return false;
    if (!secrets->user_data || (facts->credentials_gone && !facts->class))
        return true;
    facts->user_data_gone = secrets->user_data_is_out_of_sight;
    if (!facts->user_data_gone && !check_gone(gathering, secrets->user_data, &facts->user_data_gone, error))
        return false;
    if (!facts->user_data_gone || facts->credentials_gone)
        return true;
    g_autoptr(MachineClass) lender = NULL;
    if (!gather_sibling(gathering, facts, false, &lender, error))
        return false;
    if (lender) {
        facts->lent_secret = json_string(json_at(json_trusted(lender->content), "secretRef", "name"));
        return true;
    }
    bool placeholder_gone = true;
    if (!check_gone(gathering, facts->stand_in_name.text, &placeholder_gone, error))
        return false;
    facts->placeholder_exists = !placeholder_gone;
    return true;
}
