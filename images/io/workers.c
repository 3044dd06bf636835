#include "images/io/workers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/memory.h"
#include "runtime/base/scope.h"

struct crew {
	int (*task)(void *, size_t, struct error *);
	void *context;
	size_t items;
	atomic_size_t next;
	atomic_bool failed;
	struct error *err;
};

static _Thread_local const struct crew *own_crew;

bool workers_cancelled(void)
{
	return own_crew && own_crew->failed;
}

const struct crew *workers_crew(void)
{
	return own_crew;
}

void workers_join(const struct crew *crew)
{
	own_crew = crew;
}

static void *work(void *argument)
{
	struct crew *crew = argument;
	struct error err;

	own_crew = crew;
	for (size_t item; !crew->failed && (item = crew->next++) < crew->items;)
		if (crew->task(crew->context, item, &err) < 0 &&
		    !atomic_exchange(&crew->failed, true))
			*crew->err = err;
	own_crew = NULL;
	return NULL;
}

int workers_run(size_t items, size_t threads,
		int (*task)(void *context, size_t item, struct error *), void *context,
		struct error *err)
{
	struct crew crew = { .task = task, .context = context, .items = items, .err = err };
	auto_free pthread_t *helpers = allocate(threads * sizeof *helpers);
	size_t started = 0;

	/* The calling thread works too, so the items get done even if no thread can be created. */
	while (started + 1 < threads && started + 1 < items &&
	       pthread_create(&helpers[started], NULL, work, &crew) == 0)
		started++;
	work(&crew);
	while (started)
		pthread_join(helpers[--started], NULL);
	return crew.failed ? -1 : 0;
}
