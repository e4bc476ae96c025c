#include "server/shoots/shoot_records.h"

typedef struct {
    const char *namespace;
    Store *cache;
} Place;

static size_t places_of(const Shoot *shoot, Place places[2]) {
    places[0] = (Place){shoot->policy.record_namespace, shoot->caches->records};
    places[1] = (Place){shoot->policy.state_namespace, shoot->caches->old_records};
    return g_str_equal(places[0].namespace, places[1].namespace) ? 1 : 2;
}

static void add_the_shoots(GPtrArray *records, const Shoot *shoot, GPtrArray *found) {
    for (guint i = 0; i < found->len; i++)
        if (g_str_equal(((const Record *)found->pdata[i])->machine_namespace, shoot->namespace))
            g_ptr_array_add(records, object_ref(found->pdata[i]));
}

GPtrArray *shoot_records_cached(const Shoot *shoot, size_t index, const char *value) {
    GPtrArray *records = g_ptr_array_new_with_free_func(object_unref);
    Place places[2];
    for (size_t i = 0, count = places_of(shoot, places); i < count; i++) {
        g_autoptr(GPtrArray) found = store_find(places[i].cache, index, places[i].namespace, value);
        add_the_shoots(records, shoot, found);
    }
    return records;
}

GPtrArray *shoot_records_list(Shoot *shoot, Look *look, GError **error) {
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(object_unref);
    g_autofree char *selector = g_strconcat(RECORD_SELECTOR "," LABEL_NAMESPACE "=", shoot->namespace, NULL);
    Place places[2];
    for (size_t i = 0, count = places_of(shoot, places); i < count; i++) {
        g_autoptr(GPtrArray) found =
            !look->live && store_is_filled(places[i].cache)
                ? store_find(places[i].cache, RECORDS_BY_NAMESPACE, places[i].namespace, shoot->namespace)
                : shoot_list(shoot, QUERY(KIND_RECORD, places[i].namespace, .labels = selector), look, error);
        if (!found)
            return NULL;
        add_the_shoots(records, shoot, found);
    }
    return g_steal_pointer(&records);
}

bool shoot_records_get(Shoot *shoot, const Machine *machine, Look *look, Record **record, GError **error) {
    g_autofree char *name = record_name(machine);
    Place places[2];
    for (size_t i = 0, count = places_of(shoot, places); i < count && !*record; i++)
        if (!shoot_get(shoot, QUERY(KIND_RECORD, places[i].namespace, name), look, record, error))
            return false;
    return true;
}
