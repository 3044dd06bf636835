/* One process fetches or unpacks an image while the others wait; but not for a stalled one. */
#pragma once

#include <stdbool.h>

struct turn {
	int directory; /* borrowed */
	const char *path;
	int fd; /* -1 if this process goes ahead without the lock */
};

/*
 * Always returns: the lock only saves work, since results appear by rename. It is taken over at
 * once from a dead holder, and ignored after stall_seconds without a sign of life.
 */
struct turn turn_take(int directory, const char *key, const char *subject, double stall_seconds);
void turn_end(struct turn *turn);
