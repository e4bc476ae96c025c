/* The answer to a review. A Verdict that is zeroed but for its allowance allows the write unchanged. */
#pragma once

#include "handlers/admission/review.h"
#include "handlers/base/json_build.h"

typedef struct {
    size_t allowance; /* the memory that the patch may still take, in all its forms up to the answer */
    bool overdrawn;   /* the patch needed more, and the verdict must not be sent */
    char *denial;
    cJSON *patch; /* JSON Patch operations */
    cJSON *warnings;
    const char *effect; /* what the patch is for; completes "mcm-keeper would ..." */
    bool kept_cordon;
} Verdict;

void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

void verdict_warn(Verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes `bytes` from the allowance. False once the verdict is overdrawn. */
bool verdict_spend(Verdict *verdict, size_t bytes);

/* A part of the review as a value for the patch, within the allowance. */
cJSON *verdict_copy(Verdict *verdict, Json value);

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
