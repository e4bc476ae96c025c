/* The answer to a review. A zeroed Verdict allows the write unchanged. */
#pragma once

#include "handlers/admission/review.h"
#include "handlers/objects/json_build.h"

typedef struct {
    char *denial;
    cJSON *patch; /* JSON Patch operations */
    cJSON *warnings;
    const char *effect; /* what the patch is for; completes "mcm-keeper would ..." */
    bool kept_cordon;
} Verdict;

void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

void verdict_warn(Verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A patch that does not apply rejects the user's write, so `keys` must lead through what exists.
 * These take `value`. */
void verdict_add(Verdict *verdict, const char *const *keys, cJSON *value);
void verdict_remove(Verdict *verdict, const char *const *keys);

/* Like verdict_add, making the parents that `root` lacks. False when one of them is not an object. */
bool verdict_put(Verdict *verdict, Json root, const char *const *keys, cJSON *value);

/* allowed, warned, patched or denied. */
const char *verdict_name(const Verdict *verdict);

/* The AdmissionReview that answers `review`. The caller frees it. */
char *verdict_encode(const Verdict *verdict, const Review *review);
