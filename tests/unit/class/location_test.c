/* Which edits of a class move it, and which content a Machine and its stand-in then go by. */
#include "handlers/class/created.h"
#include "handlers/deletion/stand_in_content.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static Location location(const char *content) {
    g_autoptr(MachineClass) class = unit_view(machine_class_parse, KIND_MACHINE_CLASS, "%s", content);
    return class->location;
}

TEST(only_fields_that_say_where_vms_are_move_a_class) {
    static const struct {
        const char *content; /* # is the value that changes */
        bool moves;
    } rows[] = {
        {"{'provider':'#'}", true},
        {"{'providerSpec':{'region':'#'}}", true},
        {"{'providerSpec':{'spec':{'availabilityZone':'#'}}}", true},
        {"{'providerSpec':{'zones':['#']}}", true},
        {"{'providerSpec':{'location':'#'}}", true},
        {"{'providerSpec':{'partition':'#'}}", true},
        {"{'providerSpec':{'data_center':'#'}}", true},
        {"{'providerSpec':{'nics':[{'projectID':'#'}]}}", true},
        {"{'providerSpec':{'subscriptionId':'#'}}", true},
        {"{'providerSpec':{'resource-group':'#'}}", true},
        {"{'nodeTemplate':{'zone':'#'}}", true},
        {"{'providerSpec':{'machineType':'#','region':'r'}}", false},
        {"{'providerSpec':{'tags':{'zone':'#'}}}", false},
        {"{'providerSpec':{'disks':[{'labels':{'project':'#'}}]}}", false},
        {"{'providerSpec':{'ipAllocationMethod':'#','timeZone':'#'}}", false},
        {"{'nodeTemplate':{'instanceType':'#'}}", false},
        {"{'secretRef':{'name':'#'},'metadata':{'annotations':{'zone':'#'}}}", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *before = g_strdelimit(g_strdup(rows[i].content), "#", 'a');
        g_autofree char *after = g_strdelimit(g_strdup(rows[i].content), "#", 'b');
        bool holds = location_differs(location(before), location(after)) == rows[i].moves;
        if (!holds)
            printf("\n%s is wrong\n", rows[i].content);
        CU_ASSERT(holds);
    }
    CU_ASSERT(!location_differs(location("{}"), location("{'nodeTemplate':{'zone':'a'},'providerSpec':{'zone':''}}")));
    CU_ASSERT(location_differs(location("{}"), location("{'providerSpec':{'zone':'a'}}")));
}

TEST(location_is_read_as_it_is_spelt_and_anything_else_is_unknown) {
    Location north = location("{'providerSpec':{'zone':'north'},'nodeTemplate':{}}");
    g_autofree char *text = g_strdup_printf("\"%s\"", location_spell(north).text);
    Location read = location_read(unit_json(text));
    CU_ASSERT(read.provider == north.provider && read.node_template == north.node_template);
    CU_ASSERT(!location_read(unit_json("\"abc\"")).provider && !location_differs(north, (Location){0}));
}

static bool oldest_holds(size_t *digits) {
    bool has_vm = unit_digit(digits, 2), has_noted = unit_digit(digits, 2), is_stamped = unit_digit(digits, 2);
    bool was_woken = unit_digit(digits, 2), has_class = unit_digit(digits, 2), is_edited_since = unit_digit(digits, 2);
    Machine machine = {.meta.created_at = NOW,
                       .provider_id = has_vm ? "vm" : "",
                       .created_fingerprint = has_noted ? "noted" : "",
                       .class_fingerprint = is_stamped ? "latest" : "",
                       .earlier_fingerprint = is_stamped ? "earlier" : "",
                       .wake = was_woken ? "loop-1" : ""};
    MachineClass class = {.fingerprint = {"latest"},
                          .earlier_fingerprint = "earlier",
                          .edited_at = is_edited_since ? NOW + HOUR : NOW - HOUR};
    bool saw_the_edit = is_stamped ? was_woken && (!has_class || is_edited_since) : has_class && is_edited_since;
    const char *oldest = saw_the_edit ? "earlier" : is_stamped || has_class ? "latest" : "";
    return g_str_equal(created_fingerprint(&machine, has_class ? &class : NULL), has_noted ? "noted"
                                                                                 : has_vm  ? oldest
                                                                                           : "");
}

TEST(older_machine_takes_the_oldest_content_of_its_own_time) { unit_table(oldest_holds, 64); }

static Snapshot *snapshot(const char *zone, const char *secret) {
    g_autofree char *content =
        g_strdup_printf("{\"providerSpec\":{\"zone\":\"%s\"},\"secretRef\":{\"name\":\"%s\"}}", zone, secret);
    return *zone ? snapshot_of_content(content) : NULL;
}

static bool choice_holds(size_t *digits) {
    static const char *const zones[] = {"", "north", "south"};
    const char *latest = zones[unit_digit(digits, 3)], *earlier = zones[unit_digit(digits, 3)];
    const char *created = zones[unit_digit(digits, 2)];
    g_auto(OrphanFacts) facts = {.machine = unit_view(machine_parse, KIND_MACHINE, "{}"),
                                 .snapshot = snapshot(latest, "latest"),
                                 .earlier = snapshot(earlier, "earlier"),
                                 .created = snapshot(created, "created")};
    stand_in_choose(&facts);
    const char *content = orphan_facts_content(&facts);
    if (!*latest && !*earlier && !*created)
        return !content;
    Json chosen = unit_json(content);
    return facts.uses_earlier == !*latest &&
           json_is(json_at(chosen, "providerSpec", "zone"), *created  ? created
                                                            : *latest ? latest
                                                                      : earlier) &&
           json_is(json_at(chosen, "secretRef", "name"), *latest    ? "latest"
                                                         : *earlier ? "earlier"
                                                                    : "created");
}

TEST(stand_in_looks_where_the_vm_was_made_with_the_newest_secrets_that_are_known) { unit_table(choice_holds, 18); }
