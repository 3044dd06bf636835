#include "launcher/run/detach.h"

#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"
#include "runtime/state/job_state.h"

void detach_prepare(void)
{
	descriptors_close_from(STDERR_FILENO + 1);
}

/* Waits until the command has started. errors is the job's standard error, open for reading. */
static void await_start(const struct detached_job *detached, int job_state, int errors,
			bool log_is_ours)
{
	struct job_state state = { detached->pid, -1, .fd = job_state };
	struct bytes said;
	int status = 0;

	for (bool ended = false; job_state_refresh(&state), !job_state_get(&state, "ready");
	     clock_sleep(0.001)) {
		if (ended) {
			if (read_to_end(errors, MIB, &said) == 0)
				write_all(STDERR_FILENO, said.data, said.size);
			if (log_is_ours)
				unlink(detached->log);
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
		}
		ended = waitpid(detached->pid, &status, WNOHANG) != 0;
	}
}

/* With --log $UNSET IMAGE, the image would be taken for the log file. */
static bool holds_binary_data(const char *path)
{
	struct text_head head;
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       user_text_read_head(path, 512, &head) == 0 &&
	       (head.form == TEXT_BINARY || head.form == TEXT_UTF16);
}

int detach_fork(const struct planned_job *job, struct detached_job *detached, struct error *err)
{
	const struct detach_options *asked = &job->request->detach;
	const char *name = job->request->options.name;
	const char *log = asked->log
				  ? path_absolute(asked->log)
				  : path_join(job->project.workdir,
					      format("%s-%s.out", name ? name : "berth", job->id));

	if (asked->log && holds_binary_data(log))
		return fail(err,
			    "--log %s: it exists and is not text, so it is left as it is; name "
			    "another file, and check that a FILE follows --log",
			    asked->log);

	auto_close int output = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	const char *error_log = asked->error_log ? asked->error_log : log;
	auto_close int errors = open(error_log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (output < 0 || errors < 0) {
		error_set_errno(err, "make %s, for the job's output", log);
		return fail_advice(err, "name another file with --log");
	}

	auto_close int reading = open(error_log, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	lseek(reading, 0, SEEK_END);

	pid_t child = fork();

	*detached = (struct detached_job){ job->id, name, log, child };
	if (child > 0) {
		await_start(detached, job->plan.job_state, reading, !asked->log);
		return 0;
	}
	if (child < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(output, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0)
		return fail_errno(err, "go on in the background");
	job_state_add(job->plan.job_state, "pid", format("%d", getpid()));
	return 0;
}
