/* Records which jobs use which GPUs and FPGAs, across all users' berths on this node. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/schedulers/allocation.h"

struct leases LIST_OF(int);

/* Hold this lock from leases_read to leases_take, so that two jobs cannot both find one card
 * free. */
int leases_lock(void);
/* Fills in each device's holders, with their relation to a job in this allocation. */
void leases_read(const struct allocation *allocation, struct devices *devices);
/* Leases the devices that are GPUs or FPGAs. A lease is the name of an abstract socket, so it lasts
 * exactly as long as the berth that holds it. job_id may be NULL. */
int leases_take(const struct allocation *allocation, const char *job_id,
		const struct devices *devices, struct leases *leases, struct error *err);
void leases_release(struct leases *leases);

size_t holders_count(const struct device *device, enum job_relation relation);
const char *holder_user(const struct holder *holder);
/* Returns text such as "alice's job 3fa2c1d0" for the holders whose relation is closest or more
 * distant. Returns NULL if there are none. */
const char *holders_describe(const struct device *device, enum job_relation closest);
