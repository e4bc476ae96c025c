#include "server/kube/turns.h"

/* A lane, a shoot in it, or a group in that. A line waits in its parent while anything waits in it. */
struct Line {
    GList link;
    Line *parent;
    GQueue waiting; /* lines; in a group, the caller's links */
    guint holders, workers, max_workers;
    Lane lane;
    char *path;
};

struct Turns {
    Line lanes[LANE_COUNT];
    GHashTable *lines; /* path -> Line, for shoots and groups */
};

Turns *turns_new(void) {
    Turns *turns = g_new0(Turns, 1);
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        turns->lanes[lane] = (Line){.max_workers = WORKERS_PER_LANE, .lane = lane};
    turns->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return turns;
}

void turns_free(Turns *turns) {
    g_hash_table_unref(turns->lines);
    g_free(turns);
}

static Line *find_or_make(Turns *turns, Line *parent, const char *path, guint max_workers) {
    Line *line = g_hash_table_lookup(turns->lines, path);
    if (line)
        return line;
    line = g_new(Line, 1);
    *line = (Line){
        .link.data = line, .parent = parent, .max_workers = max_workers, .lane = parent->lane, .path = g_strdup(path)};
    parent->holders++;
    g_hash_table_insert(turns->lines, line->path, line);
    return line;
}

Line *turns_hold(Turns *turns, Place place) {
    g_autofree char *shoot_path = g_strconcat((const char[]){(char)('0' + place.lane), '\0'}, place.shoot, NULL);
    g_autofree char *group_path = g_strconcat(shoot_path, "/", place.group, NULL);
    Line *shoot = find_or_make(turns, &turns->lanes[place.lane], shoot_path, WORKERS_PER_SHOOT);
    Line *group = find_or_make(turns, shoot, group_path, WORKERS_PER_GROUP);
    group->holders++;
    return group;
}

void turns_drop(Turns *turns, Line *line) {
    Line *parent = line->parent;
    if (--line->holders > 0 || !parent)
        return;
    g_hash_table_remove(turns->lines, line->path);
    turns_drop(turns, parent);
}

Lane turns_lane_of(const Line *line) { return line->lane; }

void turns_join(Line *line, GList *link) {
    g_queue_push_tail_link(&line->waiting, link);
    if (line->waiting.length == 1 && line->parent)
        turns_join(line->parent, &line->link);
}

void turns_leave(Line *line, GList *link) {
    g_queue_unlink(&line->waiting, link);
    if (line->waiting.length == 0 && line->parent)
        turns_leave(line->parent, &line->link);
}

/* The first group at or below `line` that may have another worker. Each line that is passed over has one, so the
 * search is as short as the pool is small. */
static Line *first_free_group(Line *line, int levels_below) {
    if (line->workers == line->max_workers)
        return NULL;
    if (levels_below == 0)
        return line;
    for (GList *link = line->waiting.head; link; link = link->next) {
        Line *group = first_free_group(link->data, levels_below - 1);
        if (group)
            return group;
    }
    return NULL;
}

GList *turns_take(Turns *turns, Line **line) {
    Line *group = NULL;
    for (Lane lane = 0; lane < LANE_COUNT && !group; lane++)
        group = first_free_group(&turns->lanes[lane], 2);
    if (!group)
        return NULL;
    for (Line *at = group; at; at = at->parent) {
        at->workers++;
        if (at->parent) {
            g_queue_unlink(&at->parent->waiting, &at->link);
            g_queue_push_tail_link(&at->parent->waiting, &at->link);
        }
    }
    GList *link = group->waiting.head;
    turns_leave(group, link);
    group->holders++;
    *line = group;
    return link;
}

void turns_finish(Turns *turns, Line *line) {
    line->workers--;
    for (Line *above = line->parent; above; above = above->parent)
        above->workers--;
    turns_drop(turns, line);
}
