/* The commit that this binary was built from: 12 digits, with "-dirty" if files were changed, or "unknown". */
#pragma once

extern const char BUILD_COMMIT[];
