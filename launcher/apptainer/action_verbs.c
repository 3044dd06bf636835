/* Apptainer's exec, run, shell and test, each of which starts a job or joins an instance. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "images/index/record.h"
#include "launcher/apptainer/action.h"
#include "launcher/apptainer/flags.h"
#include "launcher/apptainer/images.h"
#include "launcher/apptainer/launch.h"
#include "launcher/apptainer/process.h"
#include "launcher/apptainer/variables.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/jobs/running.h"
#include "launcher/request/request.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/job/exec_session.h"
#include "runtime/plan/environment.h"
#include "runtime/state/job_state.h"

/* The session gets the image's and the caller's variables, not those of instance start. */
static int join_instance(const char *name, const struct action *action,
			 const struct words *arguments, struct error *err)
{
	const char *chosen = action_chosen_directory(action);
	struct exec_session session = { .has_whole_environment = true,
					.is_shell = equal(action->invocation->verb, "shell"),
					.directory = chosen ? chosen : path_absolute(".") };
	struct variables variables = { .environment = &session.environment };
	struct job_state *job = jobs_find_one(name, err);

	if (!job)
		return fail_within(err, "no instance found with name %s", name);

	struct words assignments =
		job_state_get_all(job, job_state_get(job, "image_env") ? "image_env" : "env");
	struct image_record image = { .entrypoint = job_state_get_all(job, "entrypoint"),
				      .cmd = job_state_get_all(job, "cmd") };

	variables_from_host(action, &session.environment);
	list_each (assignment, &assignments)
		if (!after(*assignment, "PWD="))
			environment_put(&session.environment, *assignment, FROM_IMAGE,
					origin_of(ORIGIN_FEATURE, "the instance"));
	environment_put(&session.environment,
			format("APPTAINER_COMMAND=%s", action->invocation->verb), FROM_BERTH,
			origin_of(ORIGIN_BERTH));
	environment_put(&session.environment, format("PWD=%s", session.directory), FROM_BERTH,
			origin_of(ORIGIN_BERTH));
	if (!chosen)
		words_add(&session.other_directories, job_state_get(job, "home"), "/");
	if (variables_from_user(action, &variables, err) < 0)
		return -1;
	session.late_script = variables.late_script;
	action_choose_command(action, &image, arguments, &session.command, &session.choices);
	jobs_join(job, name, &session, STATUS_FATAL);
}

int verb_action(const struct invocation *invocation, struct error *err)
{
	const char *word = invocation->operands.items[0];
	struct request request;
	struct action action;

	if (action_from_flags(invocation, &action, &request, err) < 0)
		return -1;
	words_add_some(&request.command, invocation->operands.items + 1,
		       invocation->operands.count - 1);
	if (after(word, "instance://"))
		return join_instance(after(word, "instance://"), &action, &request.command, err);
	request.image = apptainer_image(word);
	request.is_shell = equal(invocation->verb, "shell");
	return action_launch(&action, &request);
}
