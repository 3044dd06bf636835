#include "launcher/apptainer/launch.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "launcher/apptainer/process.h"
#include "launcher/apptainer/view.h"
#include "launcher/planning/personality.h"
#include "launcher/planning/planner.h"
#include "launcher/reporting/ending.h"
#include "launcher/run/detach.h"
#include "launcher/run/run.h"
#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/plan/outcome.h"

static int conclude(const struct planned_job *job, const struct outcome *outcome,
		    const struct error *failure)
{
	/* cwltool looks for these exact words. */
	if (failure && outcome->exit_status == STATUS_NOT_FOUND &&
	    failure->kind == ERROR_NOT_ON_PATH)
		say_error("\"%s\": executable file not found in $PATH; %s",
			  job->plan.command.items[0], failure->text);
	else if (failure)
		say_error("%s", failure->text);
	if (failure)
		return failure->kind == ERROR_USAGE ? STATUS_USAGE : STATUS_FATAL;
	if (ending_was_forced(outcome))
		ending_explain(job, outcome, NULL);
	if (outcome->ended_by == ENDED_BY_SIGNAL && !(job->plan.namespaces & CLONE_NEWPID)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		die_of_signal(outcome->signal);
	}
	return outcome->input_errors.count && outcome->exit_status == STATUS_FAILED
		       ? STATUS_FATAL
		       : outcome->exit_status;
}

static int announce(const struct detached_job *job, const void *settings)
{
	const struct action *action = settings;
	const char *path = flag_value(action->invocation, "pid-file"),
		   *text = format("%d\n", job->pid);

	if (path && file_write(AT_FDCWD, path, text, strlen(text), 0644) < 0)
		say("--pid-file %s: %s", path, strerror(errno));
	say("instance started successfully");
	return 0;
}

int action_launch(const struct action *action, const struct request *request)
{
	const struct personality personality = { action_plan_view, action_plan_process,
						 .settings = action };
	const struct front_end front_end = { &personality, .announce = announce,
					     .conclude = conclude };

	return run_job(request, &front_end);
}
