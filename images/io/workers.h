/* Runs one task for many items, on several threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/error.h"

/* Starts the items in order. After a failure no more start, and the first error is returned. */
int workers_run(size_t items, size_t threads,
		int (*task)(void *context, size_t item, struct error *), void *context,
		struct error *err);

/* Returns true once another item has failed. A long task should poll this and stop early. */
bool workers_cancelled(void);

/*
 * A task that starts a thread passes workers_current_group() to it, and the thread calls
 * workers_join_group(). The thread is then cancelled together with the task.
 */
const struct worker_group *workers_current_group(void);
void workers_join_group(const struct worker_group *group);
