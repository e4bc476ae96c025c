/* The whole tables of what counts as gone: in an API server's answer, and between a live read and a cache. */
#include "server/shoots/live_read_cache.h"
#include "tests/unit/unit.h"

static bool answer_holds(size_t *digits) {
    static const long codes[] = {0, 301, 400, 401, 403, 404, 409, 410, 413, 422, 429, 500, 503};
    static const char *const kinds[] = {"Status", "Machine", ""}, *const reasons[] = {"NotFound", "Forbidden", ""};
    static const char *const details[] = {"{'name':'m'}", "{}", "null",
                                          "{'name':'m','causes':[{'reason':'NamespaceTerminating'}]}"};
    long code = codes[unit_digit(digits, G_N_ELEMENTS(codes))];
    size_t kind = unit_digit(digits, 3), reason = unit_digit(digits, 3), detail = unit_digit(digits, 4);
    bool is_json = unit_digit(digits, 2);
    g_autofree char *body = g_strdup_printf("{'kind':'%s','code':404,'reason':'%s','details':%s}", kinds[kind],
                                            reasons[reason], details[detail]);
    g_autoptr(GError) error = NULL;
    kube_fail_with_status(code, is_json ? unit_json(g_strdelimit(body, "'", '"')) : JSON_NONE, &error);
    return error && kube_error_is(error, KUBE_ERROR_NOT_FOUND) ==
                        (code == 404 && is_json && kind == 0 && reason == 0 && detail == 0);
}

TEST(only_the_api_servers_own_404_for_a_name_means_gone) { unit_table(answer_holds, 936); }

/* One name's history: nothing, two versions of an object, and a namesake. */
static bool reading_holds(size_t *digits) {
    static Object history[] = {{.uid = "a", .resource_version = "9"},
                               {.uid = "a", .resource_version = "10"},
                               {.uid = "b", .resource_version = "11"}};
    Object *const states[] = {NULL, &history[0], &history[1], &history[2]};
    size_t then = unit_digit(digits, 4), read = unit_digit(digits, 4), now = unit_digit(digits, 4);
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    if (read)
        g_ptr_array_add(views, states[read]);
    const Object *view;
    bool known = live_read_resolve(&(LiveRead){.views = views, .cached = states[then]}, states[now], &view);

    if (now == then) /* the cache has learnt nothing since */
        return known && view == states[read];
    if (now && read)
        return known && view == states[MAX(now, read)];
    bool same_life = then && then != 3 && now != 3;
    bool gone = !read && (!now || same_life);
    return known == gone && (!known || !view);
}

TEST(reading_and_cache_give_the_later_state_or_no_answer) { unit_table(reading_holds, 64); }
