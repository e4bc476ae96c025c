#include "server/kube/status.h"
#include "server/shoots/breaker.h"
#include "tests/unit/unit.h"

TEST(target_that_does_not_answer_is_tried_by_one_at_a_time) {
    Breaker breaker = {0};
    g_autoptr(GError) silence = g_error_new_literal(KUBE_ERROR, KUBE_ERROR_TRANSPORT, "no answer");
    g_autoptr(GError) refusal = g_error_new_literal(KUBE_ERROR, KUBE_ERROR_REFUSED, "forbidden");
    breaker_report(&breaker, silence, NOW);
    CU_ASSERT(breaker_admit(&breaker, NOW, NULL));
    breaker_report(&breaker, silence, NOW);
    CU_ASSERT_FALSE(breaker_admit(&breaker, NOW + SECOND, NULL));
    CU_ASSERT(breaker_admit(&breaker, NOW + MINUTE, NULL) && !breaker_admit(&breaker, NOW + MINUTE, NULL));
    breaker_report(&breaker, refusal, NOW + MINUTE);
    CU_ASSERT(breaker_admit(&breaker, NOW + MINUTE, NULL));
}
