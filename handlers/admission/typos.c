/* Warns of keys that are meant for us and will do nothing. */
#include "handlers/admission/rules.h"
#include "handlers/objects/annotations.h"

#include <string.h>

#define MAX_EXAMINED 8 /* each costs a pass over the old annotations */
#define MAX_SHOWN_KEY 40

static void warn_of_unknown_keys(const Review *review, Verdict *verdict) {
    int examined = 0;
    JSON_EACH (annotation, review->object.metadata.annotations) {
        if (!annotation_is_meant_for_us(annotation.key))
            continue;
        g_autofree char *key = json_excerpt(annotation.key);
        if (g_strv_contains(KNOWN_ANNOTATIONS, key))
            continue;
        if (++examined > MAX_EXAMINED)
            return;
        if (review_annotation(&review->old, key).start)
            continue;
        const char *slash = strrchr(key, '/');
        const char *nearest = text_nearest(slash ? slash + 1 : key, KEYS("paused", "release"));
        g_autofree char *shown = text_printable(key, MAX_SHOWN_KEY);
        if (nearest)
            verdict_warn(verdict, "the annotation %s means nothing. Did you mean " KEEPER_PREFIX "%s?", shown, nearest);
        else
            verdict_warn(verdict, "the annotation %s means nothing to mcm-keeper", shown);
    }
}

static void warn_of_misplaced_key(const Review *review, const char *key, Verdict *verdict) {
    if (json_get(review->object.metadata.labels, key).start && !json_get(review->old.metadata.labels, key).start)
        verdict_warn(verdict, "%s does nothing as a label; it is an annotation", key);
    if (review->kind != REVIEW_MACHINE && review_new_annotation(review, key).start)
        verdict_warn(verdict, "%s does nothing on a %s; set it on a Machine", key, review_kind_name(review->kind));
}

static void warn_of_idle_release(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    if (!json_is(review_new_annotation(review, ANNOTATION_RELEASE), RELEASE_NOW))
        return;
    g_autoptr(MachineClass) class = admission_find_class(review, context);
    if (json_type(review->old.metadata.deleted) != JSON_STRING)
        verdict_warn(verdict, ANNOTATION_RELEASE " does nothing on a Machine that is not deleting, and is dropped");
    else if (class && !class->stand_in && !machine_class_is_given_up(class))
        verdict_warn(verdict,
                     ANNOTATION_RELEASE " does nothing while the Machine has its class and its userData Secret");
}

void warn_about_typos(const Review *review, const AdmissionContext *context, Verdict *verdict) {
    warn_of_unknown_keys(review, verdict);
    warn_of_misplaced_key(review, ANNOTATION_PAUSED, verdict);
    warn_of_misplaced_key(review, ANNOTATION_RELEASE, verdict);
    if (review->kind == REVIEW_MACHINE)
        warn_of_idle_release(review, context, verdict);
}
