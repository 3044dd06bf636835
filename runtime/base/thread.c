#include "runtime/base/thread.h"

#include <semaphore.h>
#include <signal.h>

struct start {
	void *(*run)(void *argument);
	void *argument;
	sem_t running;
};

static void *begin(void *argument)
{
	struct start *start = argument;
	void *(*run)(void *argument) = start->run;

	argument = start->argument;
	sem_post(&start->running);
	return run(argument);
}

bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	struct start start = { .run = run, .argument = argument };
	sigset_t all, before;

	sem_init(&start.running, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool started = pthread_create(thread, NULL, begin, &start) == 0;

	while (started && sem_wait(&start.running) < 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	sem_destroy(&start.running);
	return started;
}
