#include "runtime/base/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

void die_with_parent(pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The first process of a PID namespace sees its parent as 0. */
	if (getppid() != parent && getppid() != 0)
		_exit(STATUS_FAILED);
}

/* This runs in the parent's memory after vfork, so the parent can read *failure afterwards. */
static _Noreturn void exec_child(const struct spawn *spawn, pid_t parent, int input, int output,
				 volatile int *failure)
{
	sigset_t none;
	int errors = spawn->with_errors ? output : spawn->errors;

	die_with_parent(parent);
	sigemptyset(&none);
	if (!spawn->keeps_signal_mask)
		sigprocmask(SIG_SETMASK, &none, NULL);
	if (spawn->own_group)
		setpgid(0, 0);
	if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    (!errors || dup2(errors, STDERR_FILENO) >= 0))
		execvpe(spawn->program, (char *const *)spawn->argv,
			spawn->environ ? (char *const *)spawn->environ : environ);
	*failure = errno;
	_exit(STATUS_NOT_FOUND);
}

/*
 * This uses vfork. fork takes as long to copy our page tables as a hook takes to run, and
 * posix_spawn cannot make the child die with its parent.
 */
pid_t spawn_program(struct spawn spawn, int input, int output)
{
	spawn.program = spawn.program ? spawn.program : spawn.argv[0];

	volatile int failure = 0;
	pid_t parent = getpid();
	pid_t pid = vfork(); /* NOLINT(*.vfork) */

	if (pid == 0)
		exec_child(&spawn, parent, input, output, &failure); /* NOLINT(*.Vfork) */
	if (pid < 0 || !failure)
		return pid;
	waitpid(pid, NULL, 0);
	return errno = failure, -1;
}

int spawn_start(struct spawn spawn, struct spawned *child, struct error *err)
{
	/* The input is a file and not a pipe, so nothing blocks if the program never reads it. */
	auto_close int input = memfd_create("request", MFD_CLOEXEC);
	int output[2];

	spawn.program = spawn.program ? spawn.program : spawn.argv[0];
	if (input < 0 ||
	    (spawn.input && write_all_at(input, spawn.input, strlen(spawn.input), 0) < 0) ||
	    pipe2(output, O_CLOEXEC) < 0)
		return fail_errno(err, "start %s", spawn.program);

	auto_close int theirs = output[1];

	*child = (struct spawned){ spawn_program(spawn, input, theirs), output[0],
				   .seconds = spawn.seconds };
	if (child->pid > 0)
		return 0;
	close_fd(&child->output);
	return fail_errno(err, "start %s", spawn.program);
}

/*
 * The end of the output does not mean that the program has ended: it can close its output and hang,
 * or exit while a daemon keeps the pipe open. So this also polls for the exit.
 */
static int collect_answer(struct spawned *child, bool *exited, struct error *err)
{
	double deadline = clock_now() + (child->seconds > 0 ? child->seconds : 1e9), pause = 20e-6;
	auto_free char *data = allocate(64 * KIB);
	size_t size = 0;

	for (bool drained = false; !drained;) {
		struct pollfd wanted = { .fd = child->output, .events = POLLIN };

		*exited = *exited || waitpid(child->pid, &child->status, WNOHANG) != 0;
		if (!*exited && clock_now() > deadline)
			return fail(err, "it did not finish within %g seconds", child->seconds);

		struct timespec wait = clock_span(*exited ? 0 : wanted.fd < 0 ? pause : 0.05);

		if (ppoll(&wanted, 1, &wait, NULL) <= 0) {
			drained = *exited;
			pause = wanted.fd < 0 ? MIN(2 * pause, 0.02) : pause;
			continue;
		}

		ssize_t got = TEMP_FAILURE_RETRY(read(child->output, data + size, 64 * KIB));

		if (got <= 0)
			close_fd(&child->output);
		else if ((size += (size_t)got) > SPAWN_ANSWER_MAX)
			return fail(err, "its answer is longer than %zu MiB",
				    SPAWN_ANSWER_MAX / MIB);
		data = reallocate(data, size + 64 * KIB);
	}
	child->answer = (struct bytes){ text_span(data, size), size };
	return 0;
}

int spawn_finish(struct spawned *child, struct error *err)
{
	bool exited = false;
	int result = collect_answer(child, &exited, err);

	close_fd(&child->output);
	if (!exited) {
		kill(getpgid(child->pid) == child->pid ? -child->pid : child->pid, SIGKILL);
		/*
		 * The wait is bounded, because a process that hangs in a driver or on NFS does not
		 * die.
		 */
		for (int tries = 0; tries < 100 && waitpid(child->pid, NULL, WNOHANG) == 0; tries++)
			clock_sleep(0.01);
	}
	if (result == 0 && WIFSIGNALED(child->status))
		return fail(err, "it was killed by signal %d (%s)", WTERMSIG(child->status),
			    strsignal(WTERMSIG(child->status)));
	return result;
}

int spawn_run(struct spawn spawn, struct spawned *child, struct error *err)
{
	return spawn_start(spawn, child, err) < 0 ? -1 : spawn_finish(child, err);
}

const char *spawn_last_line(const struct spawned *child)
{
	const char *text = text_trimmed(child->answer.data ? child->answer.data : "");
	const char *newline = strrchr(text, '\n');

	return newline ? newline + 1 : text;
}

void die_of_signal(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}
