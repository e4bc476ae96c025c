#include "server/base/steady_time.h"
#include "tests/unit/unit.h"

#include <stdio.h>

TEST(time_moves_only_when_both_clocks_say_so) {
    static const struct {
        gint64 steady, wall, server, expected;
    } rows[] = {
        {0, NOW, NOW - SECOND, NOW},
        {0, NOW, NOW - MINUTE, NOW - MINUTE},
        {0, NOW + 250 * DAY, NOW, NOW},
        {NOW, NOW + HOUR, NOW - SECOND / 2, NOW},
        {NOW, NOW - MINUTE, NOW - SECOND / 2, NOW},
        {NOW, NOW, NOW + DAY, NOW},
        {NOW, NOW - HOUR, NOW + HOUR, NOW},
        {NOW, NOW + HOUR, NOW + HOUR + SECOND, NOW + HOUR}, /* the machine was suspended */
        {NOW, NOW - MINUTE, NOW - MINUTE - SECOND, NOW - SECOND},
        {NOW, NOW + 4 * MINUTE, NOW + 4 * MINUTE, NOW + SECOND}, /* ours was behind, and has been set */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (steady_time_choose(rows[i].steady, rows[i].wall, rows[i].server, 20 * SECOND) != rows[i].expected) {
            printf("row %zu\n", i);
            CU_FAIL("another time is expected");
        }
}
