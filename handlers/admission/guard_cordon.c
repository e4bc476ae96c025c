/* /mutate for Nodes: MCM may not lift a cordon that somebody else placed. */
#include "handlers/admission/cordon_owners.h"
#include "handlers/admission/rules.h"
#include "handlers/objects/node.h"

void guard_cordon(const Review *review, const Knowledge *knowledge, Verdict *verdict) {
    const Policy *policy = knowledge->policy;
    if (json_is_true(json_get(review->object.spec, "unschedulable")) ||
        node_cordon(&review->old.metadata, review->old.spec, policy) != CORDON_FOREIGN ||
        node_in_place_update(&review->old.metadata) || !review_user_matches(review, KEYS(policy->mcm_user)) ||
        !verdict_put(verdict, review->object.root, KEYS("spec", "unschedulable"), cJSON_CreateTrue()))
        return;
    cordon_owners_restore(review, verdict);
    verdict->effect = "keep this cordon, which MCM did not place";
    verdict->kept_cordon = true;
    verdict_warn(verdict, "mcm-keeper kept this Node's cordon, which MCM did not place");
}
