/* Lets one process fetch or unpack an image while the others wait, unless that process stalls. */
#pragma once

#include <stdbool.h>

struct import_lock {
	int directory; /* borrowed */
	const char *path;
	int fd; /* -1 if this process goes ahead without the lock */
};

/*
 * Never fails: results appear by rename, so the lock only avoids duplicate work. The lock is taken
 * at once from a dead holder, and ignored after stall_seconds without a heartbeat.
 */
struct import_lock import_lock_acquire(int directory, const char *key, const char *subject,
				       double stall_seconds);
void import_lock_release(struct import_lock *lock);
