#include "images/io/workers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/memory.h"
#include "runtime/base/scope.h"

struct worker_group {
	int (*task)(void *, size_t, struct error *);
	void *context;
	size_t items;
	atomic_size_t next;
	atomic_bool failed;
	struct error *err;
};

static _Thread_local const struct worker_group *current_group;

bool workers_cancelled(void)
{
	return current_group && current_group->failed;
}

const struct worker_group *workers_current_group(void)
{
	return current_group;
}

void workers_join_group(const struct worker_group *group)
{
	current_group = group;
}

static void *run_items(void *argument)
{
	struct worker_group *group = argument;
	struct error err;

	current_group = group;
	for (size_t item; !group->failed && (item = group->next++) < group->items;)
		if (group->task(group->context, item, &err) < 0 &&
		    !atomic_exchange(&group->failed, true))
			*group->err = err;
	current_group = NULL;
	return NULL;
}

int workers_run(size_t items, size_t threads,
		int (*task)(void *context, size_t item, struct error *), void *context,
		struct error *err)
{
	struct worker_group group = {
		.task = task, .context = context, .items = items, .err = err
	};
	auto_free pthread_t *helpers = allocate(threads * sizeof *helpers);
	size_t started = 0;

	/* The calling thread works too, so the items get done even if no thread can be created. */
	while (started + 1 < threads && started + 1 < items &&
	       pthread_create(&helpers[started], NULL, run_items, &group) == 0)
		started++;
	run_items(&group);
	while (started)
		pthread_join(helpers[--started], NULL);
	return group.failed ? -1 : 0;
}
