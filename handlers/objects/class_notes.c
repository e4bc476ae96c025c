#include "handlers/objects/class_notes.h"

#include "handlers/base/json_build.h"

#define MAX_NOTE 4096

void author_set(char field[MAX_AUTHOR], Json name) {
    g_autofree char *text = json_excerpt(name);
    g_autofree char *printable = text_printable(text, MAX_AUTHOR - 1);
    g_strlcpy(field, printable, MAX_AUTHOR);
}

Edit edit_read(Json annotations) {
    g_autofree char *text = NULL;
    Json generation, time, user, manager, from;
    json_pick(json_unwrap(json_get(annotations, ANNOTATION_LAST_EDIT), MAX_NOTE, &text), {"generation", &generation},
              {"time", &time}, {"user", &user}, {"manager", &manager}, {"from", &from});
    Edit edit = {.generation = json_integer(generation), .time = time_from_json(time), .from = hash_from_json(from)};
    author_set(edit.user, user);
    author_set(edit.manager, manager);
    return edit;
}

char *edit_spell(const Edit *edit) {
    g_autoptr(cJSON) note = cJSON_CreateObject();
    json_set(note, json_new_integer(edit->generation), "generation");
    json_set_text(note, time_format(edit->time).text, "time");
    json_set_text(note, edit->user, "user");
    if (*edit->manager)
        json_set_text(note, edit->manager, "manager");
    if (*edit->from.hex)
        json_set_text(note, edit->from.hex, "from");
    return cJSON_PrintUnformatted(note);
}

Streak streak_read(Json annotations) {
    g_autofree char *text = NULL;
    Json count, time;
    json_pick(json_unwrap(json_get(annotations, ANNOTATION_STREAK), MAX_NOTE, &text), {"n", &count}, {"at", &time});
    gint64 moves = json_integer(count);
    return (Streak){CLAMP(moves, 0, FULL_STREAK), time_from_json(time)};
}

ShortText streak_spell(Streak streak) {
    ShortText note;
    g_snprintf(note.text, sizeof note.text, "{\"n\":%d,\"at\":\"%.20s\"}", (int)streak.count,
               time_format(streak.time).text);
    return note;
}

static bool has_lapsed(Streak streak, gint64 now) { return ABS(now - streak.time) >= STREAK_GAP; }

Streak streak_extend(Streak streak, gint64 now) {
    return (Streak){has_lapsed(streak, now) ? 1 : MIN(streak.count + 1, FULL_STREAK), now};
}

bool streak_holds(Streak streak, gint64 now) { return streak.count == FULL_STREAK && !has_lapsed(streak, now); }
