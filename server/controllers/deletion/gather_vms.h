/* Gathers what is known of VMs: where the orphan's is, who else uses it, and which others a stand-in would cost. */
#pragma once

#include "server/controllers/deletion/reader.h"

GatherFunction gather_vm_content, gather_vm_user, gather_other_vms;
