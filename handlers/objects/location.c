#include "handlers/objects/location.h"

#include <string.h>

#define MAX_DEPTH 16 /* no providerSpec is half as deep, and each level costs a pass over the text */
#define DIGITS (2 * sizeof(ShortHash))

/* In lower case and without separators, so that resourceGroup, resource_group and ResourceGroup are one word. */
static GString *letters_of(Json key) {
    g_autofree char *text = json_excerpt(key);
    GString *letters = g_string_new(NULL);
    for (const char *at = text; *at; at++)
        if (g_ascii_isalpha(*at))
            g_string_append_c(letters, g_ascii_tolower(*at));
    g_string_replace(letters, "allocation", "", 0); /* these two only contain such a word */
    g_string_replace(letters, "timezone", "", 0);
    return letters;
}

static bool locates(const char *letters) {
    for (const char *const *word =
             KEYS("region", "zone", "location", "partition", "datacenter", "project", "subscription", "resourcegroup");
         *word; word++)
        if (strstr(letters, *word))
            return true;
    return false;
}

static bool is_tag(const char *letters) {
    for (const char *const *word = KEYS("tag", "tags", "label", "labels"); *word; word++)
        if (g_str_has_suffix(letters, *word))
            return true;
    return false;
}

static void add_fields(Hasher *hasher, Json container, int depth) {
    JSON_EACH (member, depth < MAX_DEPTH ? container : JSON_NONE) {
        g_autoptr(GString) key = letters_of(member.key);
        if (is_tag(key->str))
            continue;
        if (!locates(key->str)) {
            add_fields(hasher, member.value, depth + 1);
        } else if (json_type(member.value) != JSON_NULL && !json_is(member.value, "")) {
            hash_add(hasher, member.key.start, member.key.length);
            hash_add(hasher, member.value.start, member.value.length);
        }
    }
}

static ShortHash hash_fields(Json provider, Json fields) {
    Hasher *hasher = hash_begin();
    if (provider.start)
        hash_add(hasher, provider.start, provider.length);
    add_fields(hasher, fields, 0);
    return hash_shorten(hash_end(hasher).hex);
}

Location location_of(Json class) {
    Json provider, spec, node_template;
    json_pick(class, {"provider", &provider}, {"providerSpec", &spec}, {"nodeTemplate", &node_template});
    return (Location){hash_fields(provider, spec),
                      json_type(node_template) == JSON_OBJECT ? hash_fields(JSON_NONE, node_template) : 0};
}

static bool differs(ShortHash a, ShortHash b) { return a && b && a != b; }

bool location_differs(Location a, Location b) {
    return differs(a.provider, b.provider) || differs(a.node_template, b.node_template);
}

ShortText location_spell(Location location) {
    ShortText text;
    g_snprintf(text.text, sizeof text.text, "%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", location.provider,
               location.node_template);
    return text;
}

Location location_read(Json annotation) {
    if (json_type(annotation) != JSON_STRING || annotation.length != 2 * DIGITS + 2 ||
        strspn(annotation.start + 1, "0123456789abcdef") != 2 * DIGITS)
        return (Location){0};
    g_autofree char *digits = json_string(annotation);
    return (Location){hash_shorten(digits), hash_shorten(digits + DIGITS)};
}

static Json first_text(Json class, const char *const *keys) {
    for (const char *const *part = KEYS("providerSpec", "nodeTemplate"); *part; part++)
        for (const char *const *key = keys; *key; key++)
            if (json_type(json_at(class, *part, *key)) == JSON_STRING)
                return json_at(class, *part, *key);
    return JSON_NONE;
}

Json location_region(Json class) { return first_text(class, KEYS("region", "location")); }

Json location_zone(Json class) { return first_text(class, KEYS("zone", "availabilityZone")); }
