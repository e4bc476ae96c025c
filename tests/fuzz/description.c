/* Whatever a Lease says of its holder is followed or refused. */
#include "server/config/description.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Json description;
    if (!json_parse(size ? (const char *)data : "", size, NULL, &description, NULL))
        return 0;
    g_auto(Options) options = {0};
    options_parse(&options, (char *[]){"status", NULL}, NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autoptr(GError) error = NULL;
    bool followed = description_follow(description, &options, texts, &error);
    g_assert(followed == !error);
    g_assert(description_check_scope(description, description, NULL));

    Health health = size % 2 ? description_health(description) : description_health_in(description, "shoot", true);
    g_autoptr(cJSON) built = description_build(&options, "shoot", &health);
    g_autofree char *again = cJSON_PrintUnformatted(built);
    assert_is_json(again);
    g_assert(description_covers(json_trusted(again), "shoot"));
    return 0;
}
