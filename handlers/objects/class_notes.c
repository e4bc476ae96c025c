#include "handlers/objects/class_notes.h"

#include "handlers/objects/json_build.h"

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
