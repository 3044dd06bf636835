/* The same task for many items, on several threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/error.h"

/* Items are taken in order. After a failure no more are, and the first error is the result. */
int workers_run(size_t items, size_t threads,
		int (*task)(void *context, size_t item, struct error *), void *context,
		struct error *err);

/* For a long task to poll: another has failed, so its own result no longer matters. */
bool workers_cancelled(void);

/* For a thread that a task starts, so that it is cancelled with the task. */
const struct crew *workers_crew(void);
void workers_join(const struct crew *crew);
