#include "server/cli/past.h"

#include "handlers/objects/snapshot.h"
#include "handlers/reconcile/revisions.h"

#define MAX_SHOWN_VALUE 200

void past_clear(Past *past) {
    object_unref(past->class);
    g_clear_pointer(&past->revisions, g_array_unref);
    g_clear_pointer(&past->contents, g_ptr_array_unref);
    scene_clear(&past->scene);
}

const Revision *past_revision(const Past *past, guint index) {
    return &g_array_index(past->revisions, Revision, index);
}

static bool read_revisions(Past *past, const char *state_namespace, GError **error) {
    Scene *scene = &past->scene;
    g_autofree char *selector = g_strconcat(HISTORY_SELECTOR "," LABEL_CLASS_KEY "=",
                                            machine_class_key(scene->namespace, past->name).text, NULL);
    g_autoptr(GPtrArray) histories =
        kube_list(scene->clusters->control,
                  QUERY(KIND_HISTORY, state_namespace, .labels = selector, .parse = history_parse_fully), error);
    if (!histories)
        return false;
    for (guint i = 0; i < histories->len; i++)
        if (((const History *)histories->pdata[i])->has_newer_format)
            return fail(error, "the history of MachineClass %s has a newer format than this version reads", past->name);
    past->revisions = revisions_merge(histories);
    if (past->revisions->len)
        return true;
    if (!past->class)
        return scene_check_namespace(scene, error) &&
               fail(error, "MachineClass \"%s\" not found in namespace %s, and no history of it", past->name,
                    scene->namespace);
    return fail(error, "MachineClass %s has no history in namespace %s; %s", past->name, state_namespace,
                past->class->stand_in ? "it is a stand-in" : "one is kept only while mcm-keeper runs and enforces");
}

static bool read_contents(Past *past, const char *state_namespace, GError **error) {
    past->contents = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < past->revisions->len; i++) {
        g_autofree char *name = snapshot_name(past->scene.namespace, past_revision(past, i)->fingerprint.hex);
        g_autoptr(Snapshot) snapshot = NULL;
        if (!kube_get(past->scene.clusters->control,
                      QUERY(KIND_SNAPSHOT, state_namespace, name, .parse = snapshot_parse_fully), &snapshot, error))
            return false;
        g_ptr_array_add(past->contents,
                        snapshot && snapshot->state == SNAPSHOT_SOUND ? g_strdup(snapshot->content) : NULL);
    }
    return true;
}

bool past_read(Past *past, const Options *options, GError **error) {
    Scene *scene = &past->scene;
    past->name = options->class_name;
    if (!scene_open(scene, options, error) || !scene_look(scene, error))
        return false;
    if (!kube_get(scene->clusters->control, QUERY(KIND_MACHINE_CLASS, scene->namespace, past->name), &past->class,
                  error))
        return false;
    const char *state_namespace = scene_instance(scene, scene->namespace)->policy.state_namespace;
    return read_revisions(past, state_namespace, error) && read_contents(past, state_namespace, error);
}

bool past_find(const Past *past, gint64 number, guint *index, GError **error) {
    for (*index = 0; *index < past->revisions->len; ++*index)
        if (past_revision(past, *index)->number == number)
            return past->contents->pdata[*index] ||
                   fail(error, "the snapshot of revision %s is lost or corrupt", integer_format(number).text);
    return fail(error, "MachineClass %s has no revision %s; its history has %s to %s", past->name,
                integer_format(number).text, integer_format(past_revision(past, 0)->number).text,
                integer_format(revisions_last(past->revisions)->number).text);
}

bool past_is_current(const Past *past, guint index) {
    return past->class && index == past->revisions->len - 1 &&
           g_str_equal(past_revision(past, index)->fingerprint.hex, past->class->fingerprint.hex);
}

char *past_show(Json value) {
    g_autofree char *text =
        value.start ? g_strndup(value.start, MIN(value.length, 2 * (size_t)MAX_SHOWN_VALUE)) : g_strdup("<none>");
    return text_printable(text, MAX_SHOWN_VALUE);
}
