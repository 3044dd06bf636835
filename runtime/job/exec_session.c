#include "runtime/job/exec_session.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/cpus.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/command/command.h"
#include "runtime/command/launch.h"
#include "runtime/host/terminal.h"
#include "runtime/plan/environment.h"
#include "runtime/state/scratch_layout.h"
#include "runtime/supervision/supervise.h"

#define POLL_SECONDS 0.01

struct exec_state {
	struct job_state *job;
	const struct exec_session *session;
	struct namespaces namespaces;
	int to_parent; /* the socket that carries a new terminal, or -1 */
	sigset_t signal_mask;
	struct error *failure; /* in memory shared with the child */
};

static int has_ended(struct error *err)
{
	return fail(err, "it has ended; see berth ps");
}

static int join_job(struct exec_state *self, struct error *err)
{
	struct job_state *job = self->job;
	struct cpus cpus;

	if (job_state_open(job) < 0)
		return errno == ESRCH ? has_ended(err) : fail_errno(err, "reach its berth");
	while (!job_state_get(job, "ready") || namespaces_borrow(job, &self->namespaces) < 0) {
		clock_sleep(POLL_SECONDS);
		if (!job_state_refresh(job))
			return has_ended(err);
	}
	if (file_write(job->process,
		       path_join(job_state_get(job, "scratch"), SCRATCH_EXEC_SESSIONS), "", 0,
		       0600) < 0)
		return job_state_refresh(job) ? fail_errno(err, "write to its scratch")
					      : has_ended(err);
	if (sched_getaffinity((pid_t)job_state_get_number(job, "command_pid"), sizeof cpus,
			      cpus.sets) == 0)
		sched_setaffinity(0, sizeof cpus, cpus.sets);
	/* Joining a PID namespace affects only later children, so it has to precede the fork. */
	if (namespaces_join(&self->namespaces, NAMESPACE_USER, NAMESPACE_PID) < 0)
		return fail_errno(err, "join its namespaces");
	return 0;
}

static struct environment environment_for(const struct exec_state *self, const char *directory)
{
	struct words assignments = job_state_get_all(self->job, "env");
	struct environment environment = { 0 };

	list_each (assignment, &assignments)
		if (!self->session->has_whole_environment)
			environment_put(&environment, *assignment, FROM_IMAGE,
					origin_of(ORIGIN_FEATURE, "the job"));
	environment_set(&environment,
			(struct variable){ "PWD", directory, FROM_BERTH, origin_of(ORIGIN_BERTH) });
	list_each (variable, &self->session->environment)
		environment_set(&environment, *variable);
	return environment;
}

static int open_terminal(const struct launch *launch, struct error *err)
{
	const struct exec_state *self = launch->context;

	if (self->to_parent >= 0 && terminal_open_inside(self->to_parent) < 0)
		return fail_errno(err, "open a terminal in the job");
	return 0;
}

/* Returns only after a failure, with the status to exit with. */
static int enter(struct exec_state *self, struct error *err)
{
	const struct exec_session *session = self->session;
	const struct plan plan = {
		.command = session->command,
		.choices = session->choices,
		.late_script = session->late_script,
		.directory = path_normal(job_state_get(self->job, "directory"),
					 session->directory ? session->directory : "."),
		.identity.as_root = job_state_get(self->job, "root"),
		.identity.image_user = job_state_get(self->job, "image_user"),
		.job_state = -1,
	};
	struct launch launch = {
		.plan = &plan,
		.environment = environment_for(self, plan.directory),
		.signal_mask = self->signal_mask,
		.own_mounts = job_state_get_all(self->job, "own_mount"),
		.emulates_for_overlay = job_state_get(self->job, "emulates_for_overlay"),
		.before_exec = open_terminal,
		.context = self,
	};
	const char *owner_table = job_state_get(self->job, "owner_table");

	if (owner_table)
		owner_table_open(owner_table);
	if (namespaces_join(&self->namespaces, NAMESPACE_MOUNT, NAMESPACE_UTS) < 0)
		return error_set_errno(err, "join its namespaces"), STATUS_FAILED;
	/* If the job ends after this check, its supervisor finds this process and ends it. */
	if (job_state_has_ended(self->job))
		return has_ended(err), STATUS_FAILED;
	if (command_enter_directory(plan.directory, &session->other_directories,
				    &launch.environment, err) < 0)
		return STATUS_FAILED;
	return launch_command(&launch, err);
}

/* This process is not a subreaper, because the command's leftover processes live on in the job. */
static int wait_for(pid_t child, const struct exec_session *session, int from_child)
{
	struct supervision watch = { .job = { getpid(), child, 0 }, .hangs_up = session->is_shell };
	auto_close int terminal = from_child < 0 ? -1 : descriptor_receive(from_child);

	if (terminal >= 0)
		return terminal_relay(terminal, child);
	supervise(&watch);
	return watch.status;
}

int exec_session_run(struct job_state *job, const struct exec_session *session, int *status,
		     struct error *err)
{
	struct exec_state self = { job, session, NAMESPACES_NONE, -1,
				   .failure = mmap(NULL, sizeof *err, PROT_READ | PROT_WRITE,
						   MAP_SHARED | MAP_ANONYMOUS, -1, 0) };
	int pair[2] = { -1, -1 };
	pid_t parent = getpid();

	*status = W_EXITCODE(STATUS_FAILED, 0);
	if (self.failure == MAP_FAILED ||
	    (terminal_is_ours() && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0))
		return fail_errno(err, "prepare to join it");
	if (join_job(&self, err) < 0)
		return -1;
	self.to_parent = pair[1];
	self.signal_mask = supervise_block_signals();

	auto_close int from_child = pair[0];
	pid_t child = fork();

	if (child == 0) {
		die_with_parent(parent);

		int failure_status = enter(&self, err);

		*self.failure = *err;
		_exit(failure_status);
	}
	if (child < 0)
		return job_state_refresh(job) ? fail_errno(err, "start a process in it")
					      : has_ended(err);
	close_fd(&self.to_parent);
	namespaces_close(&self.namespaces);
	*status = wait_for(child, session, from_child);
	*err = *self.failure;
	return *err->text ? -1 : 0;
}
