/* The key with which the loop signs its records, so that it can tell them from what anybody may write into a ConfigMap.
 * It lies in a Secret of our own namespace, which is made when the first record needs it. */
#pragma once

#include "server/shoots/client.h"

/* Zeroed, it has not been read. Any thread may use it. */
typedef struct {
    Lock lock;      /* guards the rest */
    char *key;      /* NULL when there is none, or we may not read it */
    gint64 read_at; /* monotonic */
} RecordKey;

void record_key_clear(RecordKey *cache);

/* `key` gets a copy, or NULL. */
bool record_key_get(RecordKey *cache, const ShootClient *client, char **key, GError **error);

/* Signs the record that `write` creates, if it is one that the loop may reclaim. When the Secret is refused to us, the
 * record stays unsigned, which leaves its VM to a person. */
bool record_key_sign(RecordKey *cache, const ShootClient *client, const Write *write, const _Atomic gint64 *fence,
                     GError **error);
