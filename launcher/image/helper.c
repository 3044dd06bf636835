#include "launcher/image/helper.h"

#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/spawn.h"

int image_helper_exec(const char *verb, const struct image_request *wanted, struct error *err)
{
	struct words argv = image_request_encode(verb, wanted);

	execv(argv.items[0], (char *const *)argv.items);
	return fail_errno(err, "start %s", argv.items[0]);
}

int image_helper_run(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err)
{
	struct words argv = image_request_encode(verb, wanted);
	struct spawned helper;

	if (spawn_start((struct spawn){ .argv = argv.items }, &helper, err) < 0)
		return fail_advice(err, "berth is not installed whole; run make install again");
	if (spawn_finish(&helper, err) < 0)
		return fail_within(err, "berth-image");
	*answer = helper.answer;
	return helper.status ? STATUS_FAILED : 0;
}

int image_helper_ask(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err)
{
	int status = image_helper_run(verb, wanted, answer, err);

	return status <= 0 ? status
			   : fail(err, "%s", answer->size ? answer->data : "berth-image failed");
}

int image_helper_run_on_terminal(const char *verb, const struct image_request *wanted,
				 struct error *err)
{
	struct words argv = image_request_encode(verb, wanted);
	pid_t helper =
		spawn_program((struct spawn){ .argv = argv.items }, STDIN_FILENO, STDOUT_FILENO);
	int status;

	if (helper < 0 || waitpid(helper, &status, 0) < 0)
		return fail_errno(err, "start %s", argv.items[0]);
	if (WIFSIGNALED(status))
		return fail(err, "berth-image was killed by signal %d", WTERMSIG(status));
	return status ? STATUS_FAILED : 0;
}
