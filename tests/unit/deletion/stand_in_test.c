/* The whole tables of a stand-in, from whatever a crash or another writer has left, and of a class's Secrets. */
#include "handlers/deletion/stand_in.h"
#include "tests/unit/deletion/world.h"

typedef enum { LENT_NONE, LENT_PLAIN, LENT_WITH_PLACEHOLDER, LENT_UNLABELLED, LENT_GIVEN_UP, LENT_KINDS } Lent;
typedef enum { NOT_REPOINTED, REPOINTED, REPOINTED_AT_AN_EARLIER_ONE, POINTINGS } Pointing;

static bool stand_in_holds(size_t *digits) {
    World world = world_new();
    Machine *machine = &world.machine;
    world.has_class = unit_digit(digits, 2);
    world.class.meta.deleted_at = NOW;
    world.class.meta.finalizers = "[]";
    Lent lent = (Lent)unit_digit(digits, LENT_KINDS);
    world.has_stand_in = lent != LENT_NONE;
    world.stand_in.content = world_content(lent == LENT_WITH_PLACEHOLDER);
    world.stand_in.stand_in = lent != LENT_UNLABELLED;
    world.stand_in.stamp_is_due = true; /* once stamped, one without the label is a class like any other */
    if (lent == LENT_GIVEN_UP) {
        world.stand_in.meta.deleted_at = NOW;
        world.stand_in.meta.finalizers = "[\"other\"]";
    }
    bool had_placeholder = world.has_placeholder = unit_digit(digits, 2);
    world.has_user_data = unit_digit(digits, 2);
    Pointing pointing = (Pointing)unit_digit(digits, POINTINGS);
    g_autofree char *version = g_strconcat(world_stand_in_name(), "/1", NULL);
    machine->class_name = pointing == NOT_REPOINTED ? "small" : world_stand_in_name();
    machine->stand_in_version = pointing == REPOINTED ? version : "earlier/1";

    bool blocked = lent == LENT_UNLABELLED || lent == LENT_GIVEN_UP;
    bool needs_placeholder = lent == LENT_WITH_PLACEHOLDER || !world.has_user_data;
    bool was_whole = lent == LENT_WITH_PLACEHOLDER ? had_placeholder : lent == LENT_PLAIN && world.has_user_data;
    bool woken = !blocked && !(was_whole && pointing == REPOINTED);
    world_play(&world, 0);
    if (world.broke_a_rule || blocked)
        return !world.broke_a_rule && !(world.did & ~DID_NOTE_SECRET) && world.rests_at == REASON_STAND_IN_NAME_TAKEN;
    return world.rests_at == REASON_STAND_IN_IN_USE && machine_names_stand_in(machine) && world.has_stand_in &&
           world.stand_in.content == world_content(needs_placeholder) &&
           world.has_placeholder == (needs_placeholder || had_placeholder) && !!(world.did & DID_WAKE) == woken &&
           world.extended_to == (woken ? DRAIN_TIMEOUT + NOW - DELETED_AT : 0) &&
           (pointing != NOT_REPOINTED || g_str_equal(machine->original_class, "small"));
}

TEST(every_state_leads_to_a_whole_stand_in_and_a_wake_or_to_a_hold) { unit_table(stand_in_holds, 120); }

static bool secrets_hold(size_t *digits) {
    static const struct {
        const char *json;
        bool named, in_sight;
    } forms[] = {{"null", false, false},
                 {"{}", false, false},
                 {"{'name':'','namespace':'shoot'}", false, false},
                 {"{'name':'#'}", true, false},
                 {"{'name':'#','namespace':'other'}", true, false},
                 {"{'name':'#','namespace':'shoot'}", true, true}};
    size_t secret = unit_digit(digits, G_N_ELEMENTS(forms)), credentials = unit_digit(digits, G_N_ELEMENTS(forms));
    g_autofree char *first = g_strdelimit(g_strdup(forms[secret].json), "#", 's');
    g_autofree char *content =
        g_strconcat("{'secretRef':", first, ",'credentialsSecretRef':", forms[credentials].json, "}", NULL);
    g_auto(ClassSecrets) secrets = class_secrets_of(g_strdelimit(g_strdelimit(content, "#", 'c'), "'", '"'), "shoot");

    const char *holds_credentials = forms[credentials].in_sight ? "c" : forms[secret].in_sight ? "s" : NULL;
    const char *holds_user_data = holds_credentials && forms[secret].named ? "s" : NULL;
    return !g_strcmp0(secrets.credentials, holds_credentials) && !g_strcmp0(secrets.user_data, holds_user_data) &&
           secrets.user_data_is_out_of_sight == (holds_user_data && !forms[secret].in_sight);
}

TEST(secret_references_resolve_as_mcm_resolves_them) { unit_table(secrets_hold, 36); }

TEST(drain_timeout_is_spelt_as_go_spells_it) {
    CU_ASSERT_STRING_EQUAL(duration_spell(2 * HOUR + 4 * SECOND + 1).text, "2h0m5s");
    CU_ASSERT_STRING_EQUAL(duration_spell(MINUTE).text, "1m0s");
    CU_ASSERT_STRING_EQUAL(duration_spell(0).text, "0s");
}
