/*
 * Which jobs use which GPUs and FPGAs, among all users' berths on this node. A lease is the name
 * of an abstract socket, so it lasts exactly as long as the berth that holds it.
 */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/schedulers/allocation.h"

struct leases LIST_OF(int);

/* Held from leases_read to leases_take, so that two jobs cannot both find one card free. */
int leases_lock(void);
/* Fills in each device's holders, as they stand to a job in this allocation. */
void leases_read(const struct allocation *allocation, struct devices *devices);
/* For those that are GPUs or FPGAs. job_id may be NULL. */
int leases_take(const struct allocation *allocation, const char *job_id,
		const struct devices *devices, struct leases *leases, struct error *err);
void leases_release(struct leases *leases);

size_t holders_count(const struct device *device, enum job_relation relation);
const char *holder_user(const struct holder *holder);
/* As in "alice's job 3fa2c1d0"; NULL if it has no holder of at least this distance. */
const char *holders_describe(const struct device *device, enum job_relation closest);
