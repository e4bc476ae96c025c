/* Where a class looks for VMs. A provider that looks in the wrong place finds no VM, and reports it as deleted. */
#pragma once

#include "handlers/base/hash.h"
#include "handlers/base/text.h"

/* Hashes of the fields that name a region, zone, project or the like. Zeroed, the location is not known. */
typedef struct {
    ShortHash provider;      /* of `provider` and those in `providerSpec` */
    ShortHash node_template; /* 0 without a nodeTemplate, since adding one moves nothing */
} Location;

/* `class` is a whole MachineClass or its content. */
Location location_of(Json class);

/* False when either is not known. */
bool location_differs(Location a, Location b);

ShortText location_spell(Location location);
Location location_read(Json annotation);

/* For people: strings, or absent. */
Json location_region(Json class);
Json location_zone(Json class);
