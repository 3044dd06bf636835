#include "launcher/build/run_step.h"

#include "launcher/build/step_job.h"
#include "launcher/build/step_mounts.h"
#include "launcher/request/modes.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static struct words key_without_mounts(const struct step_inputs *in)
{
	const struct build_step *step = in->step;
	struct words key = step_key(in, "run");
	struct stat status = { 0 };

	words_add(&key, step->directory, step->user ? step->user : "root",
		  format("words=%zu", step->command.count));
	words_append(&key, &step->command);
	words_append(&key, &step->variables);
	list_each (program, &step->host_programs) {
		stat(*program, &status);
		list_add(&key, format("program %s %jd %jd", *program, (intmax_t)status.st_size,
				      (intmax_t)status.st_mtime));
	}
	step_job_extend_key(in->build, &key);
	return key;
}

static int add_files(const struct step_inputs *in, struct mounts *mounts, struct error *err)
{
	struct words paths;

	if (step_write_files(in, &paths, err) < 0)
		return -1;
	words_append(&paths, &in->step->host_programs);
	list_each (path, &paths)
		list_add(mounts, { MOUNT_BIND, *path, path_join(STEP_FILES, path_name(*path)),
				   origin_of(ORIGIN_RECIPE, in->step->origin), .read_only = true });
	return 0;
}

/* Proxies need no ARG. One that the step has as a variable of its own overrides the host's. */
static struct words options_for_variables(const struct step_inputs *in, const struct words *asked)
{
	struct words kept = { 0 };

	list_each (word, asked)
		if (!text_matches(*word, PROXIES) || !words_value(&in->step->variables, *word))
			list_add(&kept, *word);
	list_each (argument, &in->build->arguments) {
		const char *name = text_before(*argument, "=");

		if (text_matches(name, PROXIES) && !words_value(&in->step->variables, name))
			list_add(&kept, *argument);
	}
	return kept;
}

static int run_in(const struct step_inputs *in, const char *workspace, struct words *key,
		  struct error *err)
{
	const struct build_step *step = in->step;
	scoped(step_mounts_release) struct held_caches caches = { 0 };
	struct step_settings settings = { 0 };
	const struct personality personality = step_personality(&settings);
	struct request request =
		request_for_saving(step_job_request(in->build, in->stage), workspace);

	words_append(&settings.variables, &step->variables);
	request.options.environment.env =
		options_for_variables(in, &request.options.environment.env);
	request.command = step->command;
	request.policy.view.directory = step->directory;
	request.policy.image_user = step->user ? step->user : "root";
	request.policy.moves_used_directories = true;
	if (add_files(in, &settings.mounts, err) < 0 ||
	    step_mounts_prepare(in, workspace, key, &settings, &caches, err) < 0)
		return -1;
	return step_job_run(&(struct step_job){ in->build, in->stage, &request, &personality,
						format("%s: RUN", step->origin), true, true },
			    err);
}

json_t *run_step_run(const struct step_inputs *in, struct error *err)
{
	scoped(workspace_discard) struct workspace workspace = { .locked_dir.fd = -1 };
	struct words key = key_without_mounts(in);

	if (!in->build->options->no_cache && step_mounts_extend_key(in, &key, err) < 0)
		return NULL;

	json_t *result = step_find(in->build, &key);

	say("%s%s", in->title, result ? " (cached)" : "");
	if (result)
		return result;
	/* A bound file may change meanwhile, so the key is made again from what the step gets. */
	key = key_without_mounts(in);
	if (workspace_create(in->build->context, &workspace, err) < 0 ||
	    run_in(in, workspace.path, &key, err) < 0 ||
	    !(result = step_job_commit(in, &workspace, err)))
		return NULL;
	step_remember(in->build, &key, result);
	return result;
}
