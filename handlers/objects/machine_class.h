#pragma once

#include "handlers/objects/class_notes.h"
#include "handlers/objects/location.h"
#include "handlers/objects/stamp.h"

typedef struct {
    Object meta;
    const char *content;          /* a JSON object: all outside metadata, byte for byte */
    Hash fingerprint;             /* of the content */
    const char *fingerprint_text; /* the same, for an index */
    Location location;
    gint64 stamp;
    Hash digest;          /* of all that moves the stamp: content, labels and other people's annotations */
    bool stamp_is_due;    /* there is no stamp, or the class was edited or annotated without the webhook */
    bool stamp_is_frozen; /* the digest has moved on, and a full streak keeps the stamp from following */
    Streak streak;
    bool is_full; /* it has no room for a stamp, and so is frozen from the start */
    bool reconcile_requested, stand_in;
    gint64 written_at;  /* the last write; 0 when unknown */
    const char *writer; /* the field manager that managedFields has last */
    int our_entry;      /* see metadata_our_entry() */
    bool is_invalid;    /* MCM refuses its nodeTemplate */

    /* The write that gave it this content: as the webhook saw it, or else as managedFields suggests. */
    bool was_reviewed;
    gint64 edited_at; /* 0 for its creation, or when unknown */
    const char *user, *manager;
    const char *earlier_fingerprint;
} MachineClass;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MachineClass, object_unref)

ObjectParser machine_class_parse;

Hash machine_class_fingerprint(Json object);
Hash machine_class_digest(Json object, const Metadata *metadata);
bool machine_class_same_content(Json a, Json b);

/* What a Machine notes beside the stamp: "" unless the class's stamp is frozen. */
ShortText machine_class_frozen_digest(const MachineClass *class);

/* Names a class in few characters, whatever its name's length. */
ShortText machine_class_key(const char *namespace, const char *name);

/* Deleting without MCM's finalizer: MCM neither uses such a class nor puts the finalizer back. */
bool machine_class_is_given_up(const MachineClass *class);

/* What MCM misses in a nodeTemplate, as a list for people; NULL for nothing. The caller frees it. */
char *machine_class_template_lacks(Json node_template);
