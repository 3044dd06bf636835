#include "launcher/build/step_job.h"

#include <signal.h>

#include "launcher/image/image.h"
#include "launcher/reporting/ending.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct request step_job_request(const struct build *build, const json_t *stage)
{
	struct request request = request_for_build(*build->base);
	struct words variables = text_split(PROXIES, ' ');

	words_append(&variables, &build->base->options.environment.env);
	request.options.environment.env = variables;
	request.options.image.pull = PULL_MISSING;
	request.policy.is_build_stage = true;
	request.image = library_part_path(build->steps, stage_top(stage));
	return request;
}

/* A value is hashed, as it may hold a password. */
static void add_variable(struct words *key, const char *text)
{
	const char *name = text_before(text, "="),
		   *value = strchr(text, '=') ? text + strlen(name) + 1 : getenv(name);

	if (value && !text_matches(name, PROXIES))
		list_add(key, format("option %s=%jx", name, (uintmax_t)text_hash(value, 0)));
}

void step_job_extend_key(const struct build *build, struct words *key)
{
	const struct job_options *options = &build->base->options;

	list_each (setting, &build->context->config.env)
		add_variable(key, setting->text);
	list_each (assignment, &options->environment.env)
		add_variable(key, *assignment);
	words_add(key, "devices", options->devices.gpus.text, build->base->policy.devices.kinds);
	words_append(key, &options->devices.devices);
	if (options->mounts.binds.count || options->datasets.count ||
	    build->base->policy.view.binds.count)
		*key = (struct words){ 0 };
}

/* Without FUSE the image is left to the launch, which unpacks it. */
static struct image open_stage(const struct step_job *job)
{
	struct image image = { .fd = -1 };
	struct error ignored;

	if (!job->stage || !fuse_is_available() ||
	    record_from_json(json_object_get(job->stage, "record"), &image.record, &ignored) < 0 ||
	    (image.fd = open(job->request->image, O_RDONLY | O_CLOEXEC)) < 0)
		return (struct image){ .fd = -1 };
	if (json_array_size(json_object_get(job->stage, "parts")) > 1 || !image.record.file_size)
		image.record.squashfs_offset = OWN_SQUASHFS_OFFSET;
	image.path = job->request->image;
	image.is_file = true;
	image.place = PLACE_FILE;
	return image;
}

/* Returns the job's status, or -1 if it could not be started. */
static int run(const struct step_job *job, struct error *err)
{
	struct launch *launch = launch_create(job->request, job->build->context, job->personality);
	const struct outcome *outcome = &launch->outcome;

	launch->image = open_stage(job);

	int result = launch_plan(launch, err) < 0 ? -1 : launch_run_and_clean_up(launch, err);

	close_fd(&launch->image.fd);
	if (result < 0)
		return -1;
	if (outcome->ended_by != ENDED_BY_EXIT || ending_was_forced(outcome))
		ending_explain(&launch->job, outcome, NULL);
	return outcome->exit_status	 ? outcome->exit_status
	       : outcome->was_terminated ? STATUS_SIGNAL + SIGTERM
					 : 0;
}

static int run_without_input(const struct step_job *job, struct error *err)
{
	auto_close int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	dup2(nothing, STDIN_FILENO);

	int status = run(job, err);

	dup2(input, STDIN_FILENO);
	return status;
}

static void open_shell(struct step_job job, const struct error *failure)
{
	struct request request = *job.request;
	struct error err;

	request.command = (struct words){ 0 };
	words_add(&request.command, "/bin/sh", "-c",
		  "command -v bash >/dev/null && exec bash; exec sh");
	job.request = &request;
	say_error("%s; this shell has the files as the step left them, and saves nothing",
		  failure->text);
	if (run(&job, &err) < 0)
		say_error("--shell: %s", err.text);
}

int step_job_run(const struct step_job *job, struct error *err)
{
	int status = job->closes_input ? run_without_input(job, err) : run(job, err);

	if (status == 0)
		return 0;
	if (status > 0)
		error_set(err, "%s ended with status %d, so nothing was built",
			  job->what ? job->what : "a copy", status);
	else if (job->what)
		error_prepend(err, "%s", job->what);
	if (job->offers_shell && job->build->options->shell)
		open_shell(*job, err);
	if (status > 0)
		error_append(err, "its output is above");
	if (status > 0 && job->offers_shell && !job->build->options->shell)
		error_append(err, "for a shell at this step, run berth build again with --shell");
	return -1;
}

json_t *step_job_commit(const struct step_inputs *in, const struct workspace *workspace,
			struct error *err)
{
	struct image_request wanted = step_request(in, 0);

	wanted.step.workspace = workspace->path;

	json_t *result = step_ask(in->build, "step-commit", &wanted, err);

	if (!result)
		error_prepend(err, "%s: save its changes", in->step->origin);
	return result;
}
