#include "certs/rotation.h"
#include "tests/unit/unit.h"

#include <string.h>

#define LIFETIME (90 * DAY)

static Rotation advance(CertificateSet *set, gint64 now, bool trusted, const char *const *hosts) {
    Rotation rotation;
    CU_ASSERT(rotation_advance(set, &(RotationFacts){hosts, now, LIFETIME, trusted}, &rotation, NULL));
    return rotation;
}

static bool is_valid(const CertificateSet *set, gint64 now) {
    Validity validity;
    return x509_check_pair(&set->serving, &validity, NULL) && validity.not_before <= now && now < validity.not_after &&
           x509_is_signed_by(set->serving.certificate, set->ca.certificate);
}

TEST(serving_certificate_is_renewed_in_its_last_third) {
    g_auto(CertificateSet) set = {0};
    Rotation first = advance(&set, NOW, true, KEYS("a"));
    CU_ASSERT(first.due_at > NOW + 59 * DAY && first.due_at <= NOW + 60 * DAY);
    CU_ASSERT_PTR_NULL(advance(&set, first.due_at - SECOND, true, KEYS("a")).change);
    CU_ASSERT_PTR_NOT_NULL(advance(&set, first.due_at, true, KEYS("a")).change);
}

TEST(signer_is_always_in_the_bundle_that_clients_had_before) {
    for (int trusted = 0; trusted <= 1; trusted++) {
        g_auto(CertificateSet) set = {0};
        int changes = 0;
        advance(&set, NOW, false, KEYS("a"));
        for (gint64 now = NOW; now < NOW + 600 * DAY; now += 2 * DAY) {
            g_autofree char *known = g_strdup(set.bundle);
            CU_ASSERT(is_valid(&set, now));
            Rotation rotation = advance(&set, now, trusted, KEYS("a"));
            changes += rotation.change != NULL;
            CU_ASSERT(strstr(known, set.ca.certificate) && rotation.due_at > now);
        }
        CU_ASSERT(changes >= 8 && changes <= 25);
    }
}

TEST(next_ca_waits_until_its_bundle_is_trusted) {
    g_auto(CertificateSet) set = {0};
    advance(&set, NOW, false, KEYS("a"));
    g_autofree char *first = g_strdup(set.ca.certificate);
    advance(&set, NOW + 121 * DAY, false, KEYS("a"));
    advance(&set, NOW + 150 * DAY, false, KEYS("a"));
    CU_ASSERT(set.next_ca.certificate && x509_is_signed_by(set.serving.certificate, first));
    advance(&set, NOW + 150 * DAY, true, KEYS("a"));
    CU_ASSERT(!x509_is_signed_by(set.serving.certificate, first) && strstr(set.bundle, first));
}

TEST(new_host_is_added_and_old_ones_stay) {
    g_auto(CertificateSet) set = {0};
    advance(&set, NOW, true, KEYS("a.example", "::1"));
    advance(&set, NOW, true, KEYS("127.0.0.1"));
    for (const char *const *host = KEYS("a.example", "::1", "127.0.0.1"); *host; host++)
        CU_ASSERT(x509_covers(set.serving.certificate, *host));
    CU_ASSERT_FALSE(x509_covers(set.serving.certificate, "b.example"));
}

TEST(expired_or_damaged_set_is_issued_anew) {
    g_auto(CertificateSet) set = {.ca.certificate = g_strdup("damaged"), .bundle = g_strdup("damaged")};
    for (gint64 now = NOW; now <= NOW + 999 * DAY; now += 999 * DAY) {
        advance(&set, now, true, KEYS("a"));
        CU_ASSERT(is_valid(&set, now) && g_str_equal(set.bundle, set.ca.certificate));
    }
}

TEST(set_from_a_clock_that_ran_ahead_is_issued_anew) {
    for (gint64 ahead = HOUR; ahead < 999 * DAY; ahead *= 3) {
        g_auto(CertificateSet) set = {0};
        advance(&set, NOW, true, KEYS("a"));
        advance(&set, NOW + ahead, false, KEYS("a"));
        advance(&set, NOW + ahead, true, KEYS("a"));
        advance(&set, NOW, true, KEYS("a"));
        Validity ca;
        CU_ASSERT(is_valid(&set, NOW) && x509_check_pair(&set.ca, &ca, NULL) && ca.not_before <= NOW);
        CU_ASSERT(strstr(set.bundle, set.ca.certificate) && !advance(&set, NOW, true, KEYS("a")).change);
    }
}
