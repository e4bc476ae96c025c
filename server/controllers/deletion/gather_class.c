#include "server/controllers/deletion/gather_class.h"

#include "handlers/deletion/collector.h"
#include "handlers/deletion/stand_in_content.h"
#include "server/controllers/class/content.h"

static void keep_stand_in(OrphanFacts *facts) {
    object_unref(facts->stand_in);
    facts->stand_in = object_ref(facts->class);
    g_strlcpy(facts->stand_in_name.text, facts->class->meta.name, sizeof facts->stand_in_name.text);
    facts->uses_earlier = facts->machine->earlier_snapshot_used;
}

static bool read_stand_in(FactReader *reader, OrphanFacts *facts, GError **error) {
    g_clear_pointer(&facts->stand_in, object_unref);
    return reader_get(reader, FACT_STAND_IN,
                      QUERY(KIND_MACHINE_CLASS, reader->client->namespace, facts->stand_in_name.text), &facts->stand_in,
                      error);
}

bool gather_stand_in(FactReader *reader, OrphanFacts *facts, GError **error) {
    if (stand_in_is_final(facts)) {
        keep_stand_in(facts);
        return true;
    }
    if (!*stand_in_latest_fingerprint(facts))
        return true;
    facts->stand_in_name = snapshot_stand_in_name(stand_in_latest_fingerprint(facts));
    return read_stand_in(reader, facts, error);
}

/* It only words a message, so one that cannot be read counts as none. */
static History *find_history(FactReader *reader, const Machine *machine) {
    const char *namespace = reader->client->policy.state_namespace;
    ShortText key = machine_class_key(reader->client->namespace, machine->class_name);
    g_autofree char *selector = history_selector(key.text);
    g_autoptr(GPtrArray) found = NULL;
    if (reader->client->caches->histories)
        found = store_find(reader->client->caches->histories, HISTORIES_BY_KEY, namespace, key.text);
    else
        found = reader_list(reader, FACT_SNAPSHOT,
                            QUERY(KIND_HISTORY, namespace, .labels = selector, .parse = history_parse_fully), NULL);
    return found && found->len && ((const History *)found->pdata[0])->count ? object_ref(found->pdata[0]) : NULL;
}

static bool read_contents(FactReader *reader, OrphanFacts *facts, GError **error) {
    ReadOptions options = reader_options(reader, FACT_SNAPSHOT);
    const Machine *machine = facts->machine;
    if (!orphan_facts_content(facts) && *stand_in_latest_fingerprint(facts) && /* which names the stand-in */
        !content_find(reader->client, reader->shoot, machine, options, &facts->snapshot, error))
        return false;
    if (!orphan_facts_content(facts) && facts->class) { /* the right content is still lost */
        keep_stand_in(facts);
        return true;
    }
    bool is_lost = !orphan_facts_content(facts) && !facts->snapshot;
    if (!content_read_sound(reader->client, is_lost ? machine->earlier_fingerprint : "", options, &facts->earlier,
                            error) ||
        !content_read_sound(reader->client, stand_in_wanted_created(facts), options, &facts->created, error))
        return false;
    stand_in_choose(facts);
    return true;
}

bool gather_snapshot(FactReader *reader, OrphanFacts *facts, GError **error) {
    if (stand_in_is_final(facts))
        return true;
    if (!read_contents(reader, facts, error))
        return false;
    if (!*stand_in_latest_fingerprint(facts))
        facts->history = find_history(reader, facts->machine);
    return !facts->substitute || read_stand_in(reader, facts, error);
}

static bool check_gone(FactReader *reader, const char *secret_name, bool *gone, GError **error) {
    g_autoptr(Object) secret = NULL;
    if (!reader_get(reader, FACT_SECRETS, QUERY(KIND_SECRET, reader->client->namespace, secret_name), &secret, error))
        return false;
    *gone = !secret;
    return true;
}

bool gather_sibling(FactReader *reader, const OrphanFacts *facts, bool in_same_place, MachineClass **found,
                    GError **error) {
    const char *content = facts->substitute ? facts->substitute : orphan_facts_content(facts);
    g_autoptr(GPtrArray) classes = store_in(reader->client->caches->classes, reader->client->namespace);
    for (guint i = 0; i < classes->len && !*found; i++) {
        const MachineClass *class = classes->pdata[i];
        if (!collector_is_sibling(class, content) || (in_same_place && !collector_lists_the_same(class, content)))
            continue;
        g_auto(ClassSecrets) secrets = class_secrets_of(class->content, reader->client->namespace);
        bool is_of_no_use = !secrets.user_data && !in_same_place;
        if (secrets.user_data && !check_gone(reader, secrets.user_data, &is_of_no_use, error))
            return false;
        *found = is_of_no_use ? NULL : object_ref(class);
    }
    return true;
}

bool gather_secrets(FactReader *reader, OrphanFacts *facts, GError **error) {
    const char *content = orphan_facts_content(facts);
    facts->secrets = class_secrets_of(content ? content : "", reader->client->namespace);
    const ClassSecrets *secrets = &facts->secrets;
    if (secrets->credentials && !check_gone(reader, secrets->credentials, &facts->credentials_gone, error))
        return false;
    if (!secrets->user_data || (facts->credentials_gone && !facts->class))
        return true;
    facts->user_data_gone = secrets->user_data_is_out_of_sight;
    if (!facts->user_data_gone && !check_gone(reader, secrets->user_data, &facts->user_data_gone, error))
        return false;
    if (!facts->user_data_gone || facts->credentials_gone)
        return true;
    g_autoptr(MachineClass) lender = NULL;
    if (!gather_sibling(reader, facts, false, &lender, error))
        return false;
    if (lender) {
        facts->lent_secret = json_string(json_at(json_trusted(lender->content), "secretRef", "name"));
        return true;
    }
    bool placeholder_gone = true;
    if (!check_gone(reader, facts->stand_in_name.text, &placeholder_gone, error))
        return false;
    facts->placeholder_exists = !placeholder_gone;
    return true;
}
