#include "launcher/proxy/server.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "launcher/planning/scheduler_commands.h"
#include "launcher/proxy/arguments.h"
#include "launcher/proxy/variables.h"
#include "launcher/schedulers/clients.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/state/job_state.h"

/* Neither berth ps nor the orphan guard may take this process for a berth. */
#define PROCESS_NAME "berth-call"

enum { CHANNEL = STDERR_FILENO + 1, HANG_UP_GRACE_MILLISECONDS = 2000 };

static struct words variables_at_start(const struct plan *plan)
{
	struct job_state state = { .fd = plan->job_state };

	job_state_refresh(&state);
	return job_state_get_all(&state, "env");
}

/* Slurm passes the limits of sbatch on to the new job, as after ulimit -s unlimited. */
static void adopt_limits(void)
{
	static const __rlimit_resource_t resources[] = { RLIMIT_STACK, RLIMIT_CORE, RLIMIT_MEMLOCK,
							 RLIMIT_NOFILE };
	struct ucred peer;
	struct rlimit limit;

	if (getsockopt(CHANNEL, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0)
		return;
	array_each (resource, resources)
		if (prlimit(peer.pid, *resource, NULL, &limit) == 0)
			setrlimit(*resource, &limit);
}

static int enter_directory(const struct caller *caller, const struct host_arguments *arguments,
			   const char *workdir, struct error *err)
{
	const char *directory = caller->host_directory ? caller->host_directory : workdir;

	if (!caller->host_directory && arguments->queues_job && !arguments->names_directory)
		say_error("only this job has the directory %s, so %s runs in %s", caller->directory,
			  arguments->words.items[0], directory);
	if (chdir(directory) < 0)
		return fail_errno(err, "enter %s on the host", directory);
	return setenv("PWD", directory, true);
}

/*
 * Passes on the caller's signals, and returns the command's status. If the caller is killed, the
 * command is ended too. Its process group is signalled, because a site's sbatch is often a script.
 */
static int await_command(pid_t command)
{
	sigset_t only;
	int status = 0, timeout = -1;

	sigemptyset(&only);
	sigaddset(&only, SIGCHLD);

	auto_close int children = signalfd(-1, &only, SFD_CLOEXEC);
	struct pollfd sources[] = { { CHANNEL, POLLIN, 0 }, { children, POLLIN, 0 } };

	while (waitpid(command, &status, WNOHANG) == 0) {
		struct signalfd_siginfo info;
		char number;

		if (poll(sources, COUNT(sources), timeout) == 0)
			kill(-command, SIGKILL);
		if (sources[1].revents && read(children, &info, sizeof info) < 0)
			break;
		if (!sources[0].revents)
			continue;
		if (read(CHANNEL, &number, 1) == 1) {
			kill(-command, number);
			continue;
		}
		kill(-command, SIGTERM);
		kill(-command, SIGCONT);
		sources[0].fd = -1;
		timeout = HANG_UP_GRACE_MILLISECONDS;
	}
	return status;
}

/* Returns a status as from waitpid. */
static int refuse(int status, const char *name, const struct error *err)
{
	say_error("%s: %s", name, err->text);
	return W_EXITCODE(status, 0);
}

static int run(const struct planned_job *job, const struct caller *caller,
	       const struct words *at_start, const char *copies)
{
	const char *name = path_name(caller->arguments.items[0]);
	bool is_offered = plan_has_scheduler_command(&job->plan, name);
	const char *program = is_offered ? scheduler_client_find(name) : NULL;
	struct host_arguments arguments;
	struct error err;

	if (!program) {
		error_set(&err,
			  is_offered ? "neither the image nor this node has that command; load the "
				       "scheduler's module before berth starts"
				     : "berth runs only the scheduler's commands outside the job; "
				       "call one by its own name");
		return refuse(STATUS_NOT_FOUND, name, &err);
	}
	if (arguments_for_host(caller, copies, &arguments, &err) < 0 ||
	    enter_directory(caller, &arguments, job->project.workdir, &err) < 0)
		return refuse(STATUS_FAILED, name, &err);
	variables_adopt(caller, at_start, &arguments.exported);
	umask(caller->umask);
	adopt_limits();
	caller_order(caller, PROXY_STARTING, 0);
	if (read(CHANNEL, &(char){ 0 }, 1) != 1)
		return W_EXITCODE(STATUS_FAILED, 0);

	pid_t command =
		spawn_program((struct spawn){ arguments.words.items, program, .own_group = true },
			      STDIN_FILENO, STDOUT_FILENO);

	if (command > 0)
		return await_command(command);
	error_set_errno(&err, "start %s", program);
	return refuse(STATUS_CANNOT_RUN, name, &err);
}

static void serve(int connection, const char *scratch, const void *context)
{
	const struct planned_job *job = context;
	const struct words at_start = variables_at_start(&job->plan);
	const char *copies = format("%s/call-%d", scratch, getpid());
	struct caller caller;

	prctl(PR_SET_NAME, PROCESS_NAME);
	/* In a new session the command can read the job's terminal, whoever has the foreground. */
	setsid();
	/* berth's other descriptors hold its locks, which must end with it. */
	if (dup2(connection, CHANNEL) < 0 || fcntl(CHANNEL, F_SETFD, FD_CLOEXEC) < 0)
		return;
	descriptors_close_from(CHANNEL + 1);
	if (caller_receive(CHANNEL, &job->plan, &caller) < 0)
		return;

	int status = run(job, &caller, &at_start, copies);

	tree_remove(AT_FDCWD, copies);
	/* Whoever reads the command's output must see its end when the proxy has ended. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	caller_order(&caller, PROXY_ENDED, status);
}

struct call_handler proxy_handler(const struct planned_job *job)
{
	return (struct call_handler){ plan_has_scheduler_commands(&job->plan) ? serve : NULL, job };
}
