/* Which annotations are ours, and which of the others count as an edit. */
#pragma once

#include "handlers/base/json.h"

/* All of mcm-keeper/ but the annotations that users set. */
bool annotation_is_bookkeeping(Json key, Json value);

/* The same for a key in managedFields. */
bool annotation_is_bookkeeping_field(Json field);

/* Bookkeeping, or a request to reconcile: neither is stored as it was sent. */
bool annotation_is_transient(Json key, Json value);

/* Whether changing this annotation leaves a class's stamp alone. */
bool annotation_is_outside_digest(Json key, Json value);
bool annotation_was_outside_digest(Json key, Json value); /* in a digest that the first version stored */

extern const char *const KNOWN_ANNOTATIONS[]; /* ours on Machines, classes and Nodes */

/* Whether the key starts with our name, however that is spelt. */
bool annotation_is_meant_for_us(Json key);

/* In any case, and as YAML or Go would take it. */
bool annotation_spells_true(Json value);
bool annotation_spells_false(Json value);

/* The API server allows an object 256 KiB of annotations. All of ours but a carried content fit into the reserve. */
#define ANNOTATIONS_RESERVE ((size_t)4 * 1024)
#define ANNOTATIONS_ROOM ((size_t)256 * 1024 - ANNOTATIONS_RESERVE)

/* The bytes that other people's annotations take. It may overstate them while all of ours fit anyway. */
size_t annotations_foreign_size(Json annotations);

/* A full object gets none of our bookkeeping. */
static inline bool annotations_are_full(size_t foreign_size) { return foreign_size > ANNOTATIONS_ROOM; }
