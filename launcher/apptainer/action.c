/* exec, run, shell and test: the job is started or an instance joined, and ends as under Apptainer.
 */
#include "launcher/apptainer/action.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include "launcher/apptainer/verbs.h"
#include "launcher/commands/commands.h"
#include "launcher/jobs/running.h"
#include "launcher/reporting/ending.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

/* cwltool looks for these very words. */
int action_conclude(const struct planner *planner, const struct outcome *outcome,
		    const struct error *failure)
{
	if (failure && outcome->exit_status == STATUS_NOT_FOUND &&
	    failure->kind == ERROR_NOT_ON_PATH)
		say_error("\"%s\": executable file not found in $PATH; %s",
			  planner->plan.command.items[0], failure->text);
	else if (failure)
		say_error("%s", failure->text);
	if (failure)
		return failure->kind == ERROR_USAGE ? STATUS_USAGE : STATUS_FATAL;
	if (ending_was_forced(outcome))
		ending_explain(planner, outcome, NULL);
	if (outcome->ended_by == ENDED_BY_SIGNAL && !(planner->plan.namespaces & CLONE_NEWPID)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		die_of_signal(outcome->signal);
	}
	return outcome->exit_status;
}

int action_announce(const struct planner *planner, pid_t pid)
{
	const char *path = flag_value(action_of(planner)->invocation, "pid-file"),
		   *text = format("%d\n", pid);

	if (path && file_write(AT_FDCWD, path, text, strlen(text), 0644) < 0)
		say("--pid-file %s: %s", path, strerror(errno));
	say("instance started successfully");
	return 0;
}

/* It has the image's variables and the caller's, and not those that the instance was started with.
 */
static int join_instance(const char *name, const struct request *request,
			 const struct words *arguments, struct error *err)
{
	const struct action *action = request->rules->context;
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
	struct words arguments = { 0 };
	struct request request;

	words_add_some(&arguments, invocation->operands.items + 1, invocation->operands.count - 1);
	if (action_request(invocation, &request, err) < 0)
		return -1;
	if (after(word, "instance://"))
		return join_instance(after(word, "instance://"), &request, &arguments, err);

	struct words operands = words_of(apptainer_image(word));

	words_append(&operands, &arguments);
	request.is_shell = equal(invocation->verb, "shell");
	return command_run(&request, &operands, err);
}
