/* A file of its own, so that a new commit recompiles nothing else. */
#include "server/base/commit.h"

const char BUILD_COMMIT[] = MCM_KEEPER_COMMIT;
