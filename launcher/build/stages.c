#include "launcher/build/stages.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/build/stage.h"
#include "runtime/base/cpus.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

/* A stage often waits for the network, so even one CPU is worth sharing. */
enum { AT_ONCE_MIN = 2, AT_ONCE_MAX = 8 };
enum { NOT_STARTED = 0, FINISHED = -1 };

/* The arrays are indexed by the stages' numbers from 1. */
struct schedule {
	const struct build *build;
	const struct recipe *recipe;
	json_t **stages;
	pid_t *processes;
	struct error *errors; /* shared with the processes */
	size_t running, failed;
	int interruption;
	bool has_grown;
	sigset_t awaited, users_mask;
};

static bool is_finished(const struct schedule *self, size_t number)
{
	return !number || self->processes[number] == FINISHED;
}

static _Noreturn void run_in_child(const struct schedule *self, size_t number, pid_t parent)
{
	struct error *err = &self->errors[number];

	die_with_parent(parent);
	sigprocmask(SIG_SETMASK, &self->users_mask, NULL);
	_exit(stage_run(self->build, self->recipe, number, self->stages, err) < 0);
}

static void signal_all(const struct schedule *self, int signal)
{
	for (size_t number = 1; number <= self->recipe->count; number++)
		if (self->processes[number] > 0)
			kill(self->processes[number], signal);
}

static void note_failure(struct schedule *self, size_t number)
{
	if (!self->failed && !self->interruption)
		signal_all(self, SIGTERM);
	self->failed = self->failed ? self->failed : number;
}

static void start(struct schedule *self, size_t number)
{
	const struct build_stage *stage = &self->recipe->items[number - 1];
	pid_t parent = getpid();

	if (stage->base_stage)
		self->stages[number] =
			json_permanent(json_deep_copy(self->stages[stage->base_stage]));
	self->processes[number] = FINISHED;

	pid_t child = fork();

	if (child == 0)
		run_in_child(self, number, parent);
	if (child < 0) {
		error_set_errno(&self->errors[number], "%s: start the stage", stage->origin);
		note_failure(self, number);
		return;
	}
	self->processes[number] = child;
	self->running++;
}

/* A stage may wait for an earlier one. Those come first here, so they always get their turn. */
static void start_what_is_ready(struct schedule *self)
{
	size_t most =
		self->build->options->shell ? 1 : MIN(MAX(cpus_count(), AT_ONCE_MIN), AT_ONCE_MAX);

	for (size_t number = 1; number <= self->recipe->count; number++)
		if (self->processes[number] == NOT_STARTED && self->running < most &&
		    !self->failed && !self->interruption &&
		    is_finished(self, self->recipe->items[number - 1].base_stage))
			start(self, number);
}

static int take_result(struct schedule *self, size_t number, int status)
{
	const char *origin = self->recipe->items[number - 1].origin;
	struct error *err = &self->errors[number];

	if (WIFSIGNALED(status))
		return fail(err, "%s: the stage was ended by signal %d (%s), so nothing was built",
			    origin, WTERMSIG(status), strsignal(WTERMSIG(status)));
	if (status != 0)
		return -1;
	if (!(self->stages[number] = stage_await(self->build, number, err)))
		return fail_within(err, "%s", origin);
	self->has_grown |= json_object_get(self->stages[number], "has_grown") != NULL;
	return 0;
}

static void wait_for_event(struct schedule *self)
{
	siginfo_t event = { 0 };
	int status;

	/* The terminal sends its signals to the stages too. */
	if (sigwaitinfo(&self->awaited, &event) > 0 && event.si_signo != SIGCHLD) {
		self->interruption = event.si_signo;
		if (event.si_code != SI_KERNEL)
			signal_all(self, event.si_signo);
	}
	for (size_t number = 1; number <= self->recipe->count; number++) {
		if (self->processes[number] <= 0 ||
		    waitpid(self->processes[number], &status, WNOHANG) <= 0)
			continue;
		self->processes[number] = FINISHED;
		self->running--;
		if (take_result(self, number, status) < 0)
			note_failure(self, number);
	}
}

static void block_signals(struct schedule *self)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action;

	/* If SIGCHLD were ignored, the kernel would reap the stages and send nothing. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&self->awaited);
	sigaddset(&self->awaited, SIGCHLD);
	array_each (number, ending)
		if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&self->awaited, *number);
	sigprocmask(SIG_BLOCK, &self->awaited, &self->users_mask);
}

static int obtain_bases(const struct schedule *self, struct bases *bases, struct error *err)
{
	for (size_t number = 1; number <= self->recipe->count; number++) {
		const struct build_stage *stage = &self->recipe->items[number - 1];
		const json_t *base =
			stage->base_stage ? NULL : bases_obtain(bases, stage->base, err);

		if (!base && !stage->base_stage)
			return fail_within(err, "%s", stage->origin);
		self->stages[number] = base ? json_permanent(json_deep_copy(base)) : NULL;
	}
	return 0;
}

json_t *stages_run(const struct build *build, const struct recipe *recipe, struct bases *bases,
		   struct error *err)
{
	size_t count = recipe->count + 1;
	struct schedule self = { build, recipe, allocate_permanent(count * sizeof(json_t *)),
				 allocate_permanent(count * sizeof(pid_t)),
				 .errors = mmap(NULL, count * sizeof *err, PROT_READ | PROT_WRITE,
						MAP_SHARED | MAP_ANONYMOUS, -1, 0) };

	if (self.errors == MAP_FAILED)
		return error_set_errno(err, "prepare to run the stages"), NULL;
	if (obtain_bases(&self, bases, err) < 0)
		return NULL;
	block_signals(&self);
	for (start_what_is_ready(&self); self.running; start_what_is_ready(&self))
		wait_for_event(&self);
	sigprocmask(SIG_SETMASK, &self.users_mask, NULL);
	if (self.interruption)
		return error_set(err, "the build was ended by signal %d (%s), so nothing was built",
				 self.interruption, strsignal(self.interruption)),
		       NULL;
	if (self.failed)
		return *err = self.errors[self.failed], NULL;
	if (self.has_grown || bases->have_grown)
		json_object_set_new(self.stages[recipe->count], "has_grown", json_true());
	return self.stages[recipe->count];
}
