#include "launcher/run/detach.h"

#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"
#include "runtime/state/job_state.h"

void detach_prepare(void)
{
	descriptors_close_from(STDERR_FILENO + 1);
}

/* Returns berth's exit status. */
static int await_start(const struct planner *planner, pid_t child, const char *log, int reading)
{
	struct job_state job = { child, -1, .fd = planner->job_state };
	struct bytes said;
	int status = 0;

	for (bool ended = false; job_state_refresh(&job), !job_state_get(&job, "ready");
	     clock_sleep(0.001)) {
		if (ended) {
			if (read_to_end(reading, MIB, &said) == 0)
				write_all(STDERR_FILENO, said.data, said.size);
			if (!planner->request.log)
				unlink(log);
			return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
		}
		ended = waitpid(child, &status, WNOHANG) != 0;
	}
	if (planner->request.rules)
		return planner->request.rules->announce(planner, child);
	if (planner->request.json)
		json_print(json_permanent(json_pack("{ss ss? si so}", "id", planner->job_id, "name",
						    planner->request.name, "pid", child, "output",
						    json_from_text(log))));
	else
		puts(planner->job_id);
	if (isatty(STDERR_FILENO))
		say("its output goes to %s", log);
	return fflush(stdout) == 0 ? 0 : STATUS_FAILED;
}

/* If the shell variable after --log was unset, the image has become the log file. */
static bool holds_binary_data(const char *path)
{
	struct text_head head;
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       user_text_read_head(path, 512, &head) == 0 &&
	       (head.form == TEXT_BINARY || head.form == TEXT_UTF16);
}

int detach_fork(const struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	const char *log =
		request->log
			? path_absolute(request->log)
			: path_join(planner->workdir,
				    format("%s-%s.out", request->name ? request->name : "berth",
					   planner->job_id));

	if (request->log && holds_binary_data(log))
		return fail(err,
			    "--log %s: it exists and is not text, so it is left as it is; name "
			    "another file, and check that a FILE follows --log",
			    request->log);

	auto_close int output = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	const char *error_log = request->error_log ? request->error_log : log;
	auto_close int errors = open(error_log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (output < 0 || errors < 0) {
		error_set_errno(err, "make %s, for the job's output", log);
		return fail_advice(err, "name another file with --log");
	}

	auto_close int reading = open(error_log, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	lseek(reading, 0, SEEK_END);

	pid_t child = fork();

	if (child > 0)
		_exit(await_start(planner, child, log, reading));
	if (child < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(output, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0)
		return fail_errno(err, "go on in the background");
	job_state_add(planner->job_state, "pid", format("%d", getpid()));
	return 0;
}
