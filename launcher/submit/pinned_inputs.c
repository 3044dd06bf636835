#include "launcher/submit/pinned_inputs.h"

#include <sys/param.h>

#include "launcher/code/snapshot.h"
#include "launcher/history/entry.h"
#include "launcher/planning/pinned_code.h"
#include "launcher/submit/kubectl.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int take_snapshot(struct submission *self, const char *workdir, struct error *err)
{
	const struct snapshot_request wanted = {
		.workdir = workdir,
		.key = self->key,
		.present = &self->code,
		.source = self->source,
		.script = &self->pins.script,
		.endings = (uint64_t)MAX(self->indices.count, 1) * self->tasks,
	};

	return (self->pins.snapshot = snapshot_create(&wanted, err)) ? 0 : -1;
}

int pinned_inputs_begin(struct submission *self, struct request *request, struct error *err)
{
	self->key = entry_new_key();
	self->pins = request->pins;
	if (!code_source_is_given(&self->source))
		return 0;
	if (self->queue->direct)
		return fail(err,
			    "the code has changed, and restoring it needs berth in the pod; give "
			    "--current-code, or check the job's commit out");

	const char *workdir = project_find_workdir(request->options.mounts.workdir, err);

	if (!workdir)
		return -1;
	self->code = git_read_code(workdir);
	if (take_snapshot(self, workdir, err) < 0)
		return -1;
	request->pins.snapshot = self->pins.snapshot;
	return snapshot_refresh(request->pins.snapshot, &request->pins.untracked, err);
}

/* In a manifest, all who may read the Job could read the script, so it goes into a Secret. */
static const char *why_not_in_pod(const struct submission *self)
{
	const struct job_options *options = &self->request->options;

	if (self->queue->direct && !json_can_hold(self->pins.script.text))
		return "it is not UTF-8";
	if (options->show_secrets && !self->queue->direct)
		return NULL;
	if (options->dry_run)
		return "the printed manifest has no Secret to hold it";
	return kubectl_may_create(self, "secrets") ? NULL
						   : "you may not create a Secret to hold it";
}

static void freeze_script(struct submission *self, const struct backend *backend)
{
	struct frozen_script *script = &self->pins.script;

	if (!script->text)
		*script = frozen_script_read(self->request, &self->job->plan);
	if (!script->path)
		return;

	const char *reason =
		!script->text || strlen(frozen_script_encode(script)) > FROZEN_SCRIPT_MAX
			? "it is too long"
		: backend == &kubernetes_backend ? why_not_in_pod(self)
						 : NULL;

	if (reason)
		say("%s is read when the job starts, and is not frozen, as %s", script->path,
		    reason);
	script->text = reason ? NULL : script->text;
	self->script_is_secret =
		backend == &kubernetes_backend && !self->request->options.show_secrets;
}

static int freeze_code(struct submission *self, struct error *err)
{
	const char *workdir = self->job->project.workdir;

	if (self->pins.snapshot)
		return 0;
	if (self->queue->snapshot || self->submitted.history)
		self->code = git_read_code(workdir);
	if (!self->queue->snapshot)
		return 0;
	if (self->code.failure)
		return fail(err, "--snapshot: %s; mend that, or leave the option out",
			    self->code.failure);
	if (!self->code.files.count)
		return fail(err,
			    "--snapshot copies the files that git tracks, and %s has none; run git "
			    "init and git add there",
			    workdir);
	if (!self->request->options.dry_run)
		return take_snapshot(self, workdir, err);
	say("--dry-run makes no snapshot, so what it prints runs the code as it is at the start");
	return 0;
}

int pinned_inputs_complete(struct submission *self, const struct backend *backend,
			   struct error *err)
{
	const struct job_options *options = &self->request->options;
	const struct config *config = &self->context->config;

	self->submitted.resumes = self->queue->resumes;
	/* PBS and Kubernetes give each attempt a log of its own. */
	if (self->queue->resumes && backend != &slurm_backend)
		self->submitted.log = format("%s/%s-%s%s.out", self->directory, self->default_name,
					     self->key, self->indices.text ? ".{index}" : "");
	if (!options->dry_run) {
		self->submitted.key = self->key;
		self->submitted.history = config->keep_history ? config->history : NULL;
	}
	self->pins.datasets = self->job->datasets.versions;
	freeze_script(self, backend);
	return freeze_code(self, err);
}

void pinned_inputs_discard(const struct submission *self)
{
	if (self->pins.snapshot)
		snapshot_remove(self->pins.snapshot);
}
