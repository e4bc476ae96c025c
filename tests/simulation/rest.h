/* The model's API: answers the requests that the product sends. */
#pragma once

#include "tests/simulation/cluster.h"

/* It owns its parts. */
typedef struct {
    char *method, *path, *body;
    Writer writer;
    Collection collection;
    Space *space; /* NULL for all */
    char *name;   /* NULL for the whole collection */
    char *subresource;
    GHashTable *query;
} Call;

/* `target_of` is the space whose target is asked, or NULL. */
void call_read(Call *call, Space *target_of, const char *method, const char *path, const char *body);
void call_clear(Call *call);
const char *call_parameter(const Call *call, const char *name); /* "" when absent */
bool call_selects(const Call *call, const cJSON *object);

/* These return the HTTP code, and append the body. */
long rest_answer(const Call *call, GString *reply);
long rest_refuse(long code, const char *reason, GString *reply);
void rest_append(GString *reply, const cJSON *document);
