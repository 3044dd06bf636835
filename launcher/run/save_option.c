#include "launcher/run/save_option.h"

#include <glob.h>

#include "launcher/view/view.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/state/job_state.h"

#define PACKAGE_PLACES                                                                             \
	"{.local/lib/python*/site-packages,.conda/envs,{mini,ana,micro}*,R/*,.julia/"              \
	"packages,.cargo/bin,.npm-global,.gem,perl5}"

int save_option_prepare(const char *output, const struct context *context,
			struct workspace *workspace, struct error *err)
{
	if (saving_check_output(output, false, err) < 0 ||
	    workspace_create(context, workspace, err) < 0)
		return fail_within(err, "--save");
	return 0;
}

/* The arguments are hidden, since the label travels with the image and may reveal a password. */
static const char *command_label(const struct planned_job *job)
{
	const struct words command = plan_whole_command(&job->plan);

	if (job->request->is_shell)
		return "(a shell)";
	if (job->request->options.show_secrets || command.count < 2)
		return text_shell_line(&command);
	return format("%s " HIDDEN, text_shell_word(command.items[0]));
}

int save_option_describe(const struct planned_job *job, const struct workspace *workspace,
			 struct error *err)
{
	json_t *labels = json_pack("{so}", "berth.command", json_from_text(command_label(job)));
	struct words overlays = { 0 };

	/* An embedded overlay is read with the image. */
	list_each (overlay, &job->plan.root.overlays)
		if (!equal(overlay->path, job->image.path))
			list_add(&overlays, overlay->path);
	return workspace_describe(workspace, &job->image, &overlays, json_permanent(labels), err);
}

static void warn_of_home(const struct plan *plan, const struct scratch *scratch, double since)
{
	const char *real = view_on_host(&plan->mounts, plan->identity.home);
	const char *home = real ? real : path_join(scratch->path, SCRATCH_HOME);
	scoped(globfree) glob_t found = { 0 };
	struct stat status;

	glob(path_join(home, PACKAGE_PLACES), GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (stat(found.gl_pathv[i], &status) == 0 && clock_seconds(status.st_ctim) >= since)
			say_error("packages went into the home, at ~/%s, and so are not in the new "
				  "image; install them with --root, outside the home and without "
				  "--user",
				  path_below(found.gl_pathv[i], home));
}

static void report_not_saved(const struct planned_job *job, const char *reason)
{
	say_error("%s", reason);
	job_state_add(job->plan.job_state, JOB_NOT_STORED, reason);
}

/* Moves the changes to the scratch, so that their results are kept like an ordinary job's. */
static void give_up_saving(const struct planned_job *job, const struct workspace *workspace,
			   const struct scratch *scratch)
{
	report_not_saved(job, format("%s was not saved, as the command failed",
				     job->request->options.root.save));
	renameat(workspace->locked_dir.fd, WORKSPACE_UPPER, scratch->locked_dir.fd, SCRATCH_UPPER);
}

void save_option_finish(const struct planned_job *job, struct workspace *workspace,
			const struct scratch *scratch, struct outcome *outcome)
{
	const struct request *request = job->request;
	const char *output = request->options.root.save;
	double started = clock_unix() - outcome->wall_seconds - 1;
	struct error err;

	if (outcome->ended_by == ENDED_BY_ERROR || (outcome->exit_status && !request->is_shell)) {
		if (outcome->ended_by != ENDED_BY_ERROR)
			give_up_saving(job, workspace, scratch);
		workspace_discard(workspace);
		return;
	}
	job_state_add(job->plan.job_state, JOB_STORES_IN, output);
	warn_of_home(&job->plan, scratch, started);
	/* A shell exits with the status of the last typed command, so its changes are kept
	 * anyway. */
	if (outcome->exit_status) {
		error_set(&err, "%s was not saved, as the shell ended with status %d", output,
			  outcome->exit_status);
	} else if (workspace_save(workspace, &job->image, &request->options.image,
				  &job->context->config, output, &err) == 0) {
		say("saved %s", output);
		workspace_discard(workspace);
		return;
	}
	workspace_keep(workspace, &err);
	report_not_saved(job, err.text);
	outcome->exit_status = outcome->exit_status ? outcome->exit_status : STATUS_FAILED;
}
