#include "server/shoots/records.h"

typedef struct {
    const char *namespace;
    Store *cache;
} RecordLocation;

static size_t locations_of(const ShootClient *client, RecordLocation locations[2]) {
    locations[0] = (RecordLocation){client->policy.record_namespace, client->caches->records};
    locations[1] = (RecordLocation){client->policy.state_namespace, client->caches->old_records};
    return g_str_equal(locations[0].namespace, locations[1].namespace) ? 1 : 2;
}

static void add_those_of_shoot(GPtrArray *records, const ShootClient *client, GPtrArray *found) {
    EACH (const Record, record, found)
        if (g_str_equal(record->machine_namespace, client->namespace))
            g_ptr_array_add(records, object_ref(record));
}

GPtrArray *shoot_records_cached(const ShootClient *client, size_t index, const char *value) {
    GPtrArray *records = views_new();
    RecordLocation locations[2];
    for (size_t i = 0, count = locations_of(client, locations); i < count; i++) {
        g_autoptr(GPtrArray) found = store_find(locations[i].cache, index, locations[i].namespace, value);
        add_those_of_shoot(records, client, found);
    }
    return records;
}

GPtrArray *shoot_records_list(ShootClient *client, ReadOptions options, GError **error) {
    g_autoptr(GPtrArray) records = views_new();
    g_autofree char *selector = g_strconcat(RECORD_SELECTOR "," LABEL_NAMESPACE "=", client->namespace, NULL);
    RecordLocation locations[2];
    for (size_t i = 0, count = locations_of(client, locations); i < count; i++) {
        g_autoptr(GPtrArray) found =
            !options.live && store_is_filled(locations[i].cache)
                ? store_find(locations[i].cache, RECORDS_BY_NAMESPACE, locations[i].namespace, client->namespace)
                : shoot_list(client, QUERY(KIND_RECORD, locations[i].namespace, .labels = selector), options, error);
        if (!found)
            return NULL;
        add_those_of_shoot(records, client, found);
    }
    return g_steal_pointer(&records);
}

bool shoot_records_get(ShootClient *client, const Machine *machine, ReadOptions options, Record **record,
                       GError **error) {
    g_autofree char *name = record_name(machine);
    RecordLocation locations[2];
    for (size_t i = 0, count = locations_of(client, locations); i < count && !*record; i++)
        if (!shoot_get(client, QUERY(KIND_RECORD, locations[i].namespace, name), options, record, error))
            return false;
    return true;
}
