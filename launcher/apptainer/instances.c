/* Apptainer's instance start, run, list and stop. */
#include "launcher/apptainer/instances.h"

#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/apptainer/action.h"
#include "launcher/apptainer/flags.h"
#include "launcher/apptainer/images.h"
#include "launcher/apptainer/launch.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/jobs/running.h"
#include "launcher/request/request.h"
#include "launcher/request/user.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/host/processes.h"
#include "runtime/state/job_state.h"

enum { STOP_SECONDS = 10 };

int verb_instance_start(const struct invocation *invocation, struct error *err)
{
	const struct words *typed = &invocation->operands;
	struct user user = user_find();
	struct request request;
	struct action action;
	char node[256] = "";

	gethostname(node, sizeof node - 1);

	const char *logs = format("%s/.apptainer/instances/logs/%s/%s", user.identity.home, node,
				  user.identity.user);

	if (action_from_flags(invocation, &action, &request, err) < 0)
		return -1;
	if (make_directories(AT_FDCWD, logs, 0700) < 0)
		return fail_errno(err, "make %s, for the instance's output", logs);
	request.image = apptainer_image(typed->items[0]);
	request.detach.is_detached = true;
	request.options.namespaces |= CLONE_NEWPID;
	request.options.name = typed->items[1];
	request.detach.log = format("%s/%s.out", logs, request.options.name);
	request.detach.error_log = format("%s/%s.err", logs, request.options.name);
	words_add_some(&request.command, typed->items + 2, typed->count - 2);
	return action_launch(&action, &request);
}

/* Jobs of berth run are not instances, so instance stop --all leaves them alone. */
int instances_find(const struct invocation *invocation, struct job_states *found, struct error *err)
{
	struct job_states jobs;

	*found = (struct job_states){ 0 };
	if (job_states_find(&jobs, err) < 0)
		return -1;
	list_each (job, &jobs)
		if (job_state_get(job, "image_env") &&
		    (!invocation->operands.count ||
		     fnmatch(invocation->operands.items[0], job_state_get(job, "name"), 0) == 0))
			list_add(found, *job);
	return 0;
}

int verb_instance_list(const struct invocation *invocation, struct error *err)
{
	struct job_states found;
	bool as_json = flag_is_on(invocation, "json"), with_logs = flag_is_on(invocation, "logs");
	json_t *array = json_permanent(json_array());
	int name_width = (int)strlen("INSTANCE NAME"), pid_width = (int)strlen("PID");

	if (instances_find(invocation, &found, err) < 0)
		return -1;
	list_each (job, &found) {
		name_width = MAX(name_width, (int)strlen(job_state_get(job, "name")));
		pid_width = MAX(pid_width, (int)strlen(job_state_get(job, "pid")));
	}
	if (!as_json)
		printf("%-*s    %-*s    %s\n", name_width, "INSTANCE NAME", pid_width, "PID",
		       with_logs ? "LOGS" : "IP    IMAGE");
	list_each (job, &found) {
		const char *name = job_state_get(job, "name"),
			   *image = job_state_get(job, "image_path");
		const char *output = path_link(AT_FDCWD, proc_path(job->pid, "fd/1").text),
			   *errors = path_link(AT_FDCWD, proc_path(job->pid, "fd/2").text);

		json_array_append_new(array,
				      json_pack("{ss si so ss so so}", "instance", name, "pid",
						job->pid, "img", json_from_text(image), "ip", "",
						"logErrPath", json_from_text(errors), "logOutPath",
						json_from_text(output)));
		if (!as_json && with_logs && output && errors)
			printf("%-*s    %-*d    %s\n%*s%s\n", name_width, name, pid_width, job->pid,
			       text_printable(errors), name_width + pid_width + 8, "",
			       text_printable(output));
		else if (!as_json)
			printf("%-*s    %-*d          %s\n", name_width, name, pid_width, job->pid,
			       text_printable(image));
	}
	if (as_json)
		json_print(json_permanent(json_pack("{sO}", "instances", array)));
	return 0;
}

int verb_instance_stop(const struct invocation *invocation, struct error *err)
{
	const char *signal = flag_value(invocation, "signal"),
		   *timeout = flag_value(invocation, "timeout");
	bool at_once = flag_is_on(invocation, "force") ||
		       (signal && text_matches(signal, "KILL SIGKILL 9"));
	struct job_states found;
	unsigned seconds = STOP_SECONDS;

	if (instances_find(invocation, &found, err) < 0)
		return -1;
	if (signal && !at_once && !text_matches(signal, "TERM SIGTERM 15"))
		return fail(err, "--signal %s is not supported by berth; it sends TERM or KILL",
			    signal);
	if (timeout && parse_index(timeout, &seconds, err) < 0)
		return fail_within(err, "--timeout");
	if ((!invocation->operands.count && !flag_is_on(invocation, "all")) || !found.count) {
		fprintf(stderr, "Error for command \"stop\": %s\n",
			invocation->operands.count || flag_is_on(invocation, "all")
				? "no instance found"
				: "name an instance, or give --all");
		return STATUS_USAGE;
	}
	list_each (job, &found)
		say("Stopping %s instance of %s (PID=%d)", job_state_get(job, "name"),
		    job_state_get(job, "image_path"), job->pid);
	return jobs_stop(&found, at_once ? 0 : seconds, err);
}
