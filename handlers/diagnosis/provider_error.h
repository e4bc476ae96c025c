/* MCM and the cloud's SDK each wrap an error, so that the useful part can come after 200 characters. */
#pragma once

#include "handlers/objects/machine.h"

/* Whether MCM's last operation stands as failed at the provider, in a creation or in the deletion of the VM. */
bool provider_error_stands(const Machine *machine);

/* The error with its useful part first, and without MCM's words and request IDs. The caller frees it. */
char *provider_error_text(const Machine *machine);
