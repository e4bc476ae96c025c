#include "server/webhook/route.h"

#include "handlers/base/text.h"

#include <string.h>

#define SHOOTS "/shoots/"

Route route_parse(const char *path, bool is_seed) {
    static const char *const names[] = {"/mutate", "/validate"};
    Route route = {.key = ""};
    const char *rest = path;
    if (is_seed && g_str_has_prefix(path, SHOOTS)) {
        const char *namespace = path + strlen(SHOOTS);
        size_t length = strcspn(namespace, "/");
        g_strlcpy(route.shoot, namespace, MIN(length + 1, sizeof route.shoot));
        rest = length < sizeof route.shoot && text_is_object_name(route.shoot) ? namespace + length : "";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *end = g_str_has_prefix(rest, names[i]) ? rest + strlen(names[i]) : NULL;
        if (!end || (*end && !(is_seed && *end == '/')))
            continue;
        route.name = names[i] + 1;
        route.key = *end ? end + 1 : end;
        g_strlcpy(route.shown, path, (size_t)(end - path) + 1);
    }
    return route;
}
