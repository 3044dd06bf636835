#include "launcher/build/builder.h"

#include <signal.h>
#include <sys/file.h>

#include "launcher/image/image.h"
#include "launcher/reporting/ending.h"
#include "launcher/run/launch.h"
#include "launcher/run/saving.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/command/copy_ops.h"

/* A directory of the workspace, for what is on its way into the root or out of it. */
#define STAGING "/.berth-build"
#define PROXIES                                                                                    \
	"http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY "    \
	"ALL_PROXY NO_PROXY"

static const struct outlook only_the_image = { .no_workdir = true,
					       .no_site_binds = true,
					       .no_datasets = true,
					       .no_placeholders = true,
					       .no_home = true,
					       .home = "/root",
					       .directory = "/" };

struct stage_at_work {
	const struct build_stage *stage;
	struct planner planner; /* for its jobs */
	struct workspace workspace;
	struct copy_ops copy_ops; /* that wait for a job */
};

struct builder {
	const struct planner *base;
	struct LIST_OF(struct stage_at_work) stages;
};

static const char *in_workspace(const struct stage_at_work *work, const char *path)
{
	return format("%s%s", work->workspace.path, path);
}

/* A job leaves all signals blocked, and the next must not start so. */
static int run_job(struct planner planner, const char *what, struct error *err)
{
	struct scratch *scratch = allocate_permanent(sizeof *scratch);
	struct outcome outcome;
	sigset_t mask;

	sigprocmask(SIG_SETMASK, NULL, &mask);
	planner.request.no_keep = true;

	int result =
		launch_plan(&planner, err) < 0 ? -1 : launch_job(&planner, scratch, &outcome, err);

	if (result == 0) {
		scratch_finish_sweep(scratch);
		scratch_release(scratch);
		close_fd(&scratch->locked_dir.parent);
		close_fd(&planner.image.fd);
		if (outcome.ended_by != ENDED_BY_EXIT || ending_was_forced(&outcome))
			ending_explain(&planner, &outcome, NULL);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (result < 0)
		return what ? fail_within(err, "%s", what) : -1;
	if (outcome.exit_status || outcome.was_told_to_end)
		return fail(err,
			    "%s ended with status %d, so nothing was built; its output is above",
			    what ? what : "a copy", outcome.exit_status);
	return 0;
}

static struct mounts staging_and_tmp(const struct stage_at_work *work, const char *staging,
				     bool read_only)
{
	struct mounts binds = { 0 };

	list_add(&binds, { MOUNT_BIND, staging, STAGING, origin_of(ORIGIN_FEATURE, "the build"),
			   .read_only = read_only });
	list_add(&binds, { MOUNT_BIND, in_workspace(work, "/tmp"), "/tmp",
			   .origin = origin_of(ORIGIN_FEATURE, "the build") });
	return binds;
}

/* With nothing of the host's, so that only what is the image's is read or written. */
static int run_copy_ops(const struct stage_at_work *work, struct copy_ops copy_ops,
			const char *staging, struct error *err)
{
	struct planner planner = work->planner;
	struct request *request = &planner.request;

	request->binds = request->datasets = request->devices = (struct words){ 0 };
	request->gpus = request->fpgas = (struct device_spec){ 0 };
	request->outlook.no_system_mounts = request->outlook.no_other_devices = true;
	request->own_binds = staging_and_tmp(work, staging, false);
	request->copy_ops = copy_ops;
	return copy_ops.count ? run_job(planner, NULL, err) : 0;
}

static int flush_copy_ops(struct stage_at_work *work, struct error *err)
{
	struct copy_ops copy_ops = work->copy_ops;

	work->copy_ops = (struct copy_ops){ 0 };
	return run_copy_ops(work, copy_ops, in_workspace(work, STAGING), err);
}

static const char *destination_of(const struct build_step *step)
{
	bool is_contents = text_matches(format("%s/", step->source),
					"// ./ .// ../ ..// */./ */.// */../ */..//");

	if (!step->destination)
		return "/";
	return format("%s%s", path_normal("/", step->destination),
		      is_contents || ends_with(step->destination, "/") ? "/" : "");
}

/* By way of the hatch, as the source's links are followed there, and the destination's here. */
static int prepare_copy(struct builder *self, struct stage_at_work *work,
			const struct build_step *step, const char *slot, struct error *err)
{
	struct copy_op out = { step->source, format("%s/", slot), .keeps_paths = !step->destination,
			       .origin = origin_of(ORIGIN_RECIPE, step->origin) };
	struct copy_ops outward = { 0 };

	list_add(&work->copy_ops, { slot, destination_of(step), .whole = true,
				    .origin = origin_of(ORIGIN_RECIPE, step->origin) });
	if (!step->from_stage) {
		out.destination = in_workspace(work, out.destination);
		return copy_op_run(&out, COPY_TARGETS, err) < 0
			       ? fail_within(err, "%s", step->origin)
			       : 0;
	}
	list_add(&outward, out);
	if (run_copy_ops(&self->stages.items[step->from_stage - 1], outward,
			 in_workspace(work, STAGING), err) < 0)
		return -1;
	/* A copy of the whole root has the hatch in it. */
	tree_remove(AT_FDCWD, in_workspace(work, format("%s" STAGING, slot)));
	return 0;
}

static int run_script(struct stage_at_work *work, const struct build_step *step, const char *script,
		      struct error *err)
{
	struct planner planner = work->planner;
	struct request *request = &planner.request;

	request->command = (struct words){ 0 };
	words_append(&request->command, &step->interpreter);
	list_add(&request->command, script);
	request->own_binds = staging_and_tmp(work, in_workspace(work, STAGING), true);
	list_each (bind, &work->planner.request.own_binds)
		list_add(&request->own_binds, *bind);
	return flush_copy_ops(work, err) < 0 ? -1 : run_job(planner, step->origin, err);
}

static int run_step(struct builder *self, struct stage_at_work *work, const struct build_step *step,
		    struct error *err)
{
	const char *slot = format(STAGING "/step-%td", step - work->stage->steps.items + 1),
		   *on_host = in_workspace(work, slot);

	if (step->kind == STEP_COPY)
		return prepare_copy(self, work, step, slot, err);
	if (file_write(AT_FDCWD, on_host, step->text, strlen(step->text), 0600) < 0 ||
	    chmod(on_host, step->mode | S_IRUSR) < 0)
		return fail_errno(err, "write to %s", work->workspace.path);
	if (step->kind == STEP_RUN)
		return run_script(work, step, slot, err);
	list_add(&work->copy_ops, { slot, step->destination, .append = step->kind == STEP_APPEND,
				    .origin = origin_of(ORIGIN_RECIPE, step->origin) });
	return 0;
}

static int run_steps(struct builder *self, struct stage_at_work *work, struct error *err)
{
	/* What is built is for others to read, whatever the user's own files are. */
	mode_t users_umask = umask(022);
	int result = 0;

	list_each (step, &work->stage->steps)
		result = result < 0 ? -1 : run_step(self, work, step, err);
	result = result < 0 ? -1 : flush_copy_ops(work, err);
	umask(users_umask);
	return result;
}

static int begin_stage(const struct builder *self, struct stage_at_work *work, struct error *err)
{
	struct planner *planner = &work->planner;
	struct request *request = &planner->request;

	*planner = *self->base;
	if (workspace_create(planner, &work->workspace, err) < 0)
		return -1;
	if (mkdir(in_workspace(work, STAGING), 0700) < 0 ||
	    mkdir(in_workspace(work, "/tmp"), 0700) < 0 ||
	    chmod(in_workspace(work, "/tmp"), 01777) < 0 ||
	    make_directories(AT_FDCWD, in_workspace(work, "/scratch/etc"), 0755) < 0)
		return fail_errno(err, "write to %s", work->workspace.path);
	request->images =
		words_of(work->stage->base ? work->stage->base : in_workspace(work, "/scratch"));
	request->workspace = work->workspace.path;
	request->as_root = request->clean_env = true;
	request->outlook = only_the_image;
	request->env = text_split(PROXIES, ' ');
	words_append(&request->env, &work->stage->variables);
	words_append(&request->env, &self->base->request.env);
	if (image_obtain(request, &planner->config, &planner->image, err) < 0)
		return fail_within(err, "%s", work->stage->origin);
	request->pull = PULL_MISSING;
	return 0;
}

/* All that can be known before anything is fetched or run. */
static int check_sources(const struct recipe *recipe, const struct config *config,
			 struct error *err)
{
	struct image_name name;
	struct words sources;

	list_each (stage, recipe) {
		if (stage->base &&
		    image_name_parse(stage->base, config->default_registry, NULL, &name, err) < 0)
			return fail_within(err, "%s", stage->origin);
		list_each (step, &stage->steps)
			if (step->kind == STEP_COPY && !step->from_stage &&
			    copy_op_sources(&(struct copy_op){ .source = step->source }, &sources,
					    err) < 0)
				return fail_within(err, "%s", step->origin);
	}
	return 0;
}

/* On the image itself, as its users will run it. */
static int test(const struct builder *self, const struct build_stage *stage, const char *image,
		struct error *err)
{
	struct planner planner = *self->base;

	planner.request.images = words_of(image);
	planner.request.command = stage->test;
	planner.request.as_root = planner.request.clean_env = true;
	planner.request.outlook = only_the_image;
	return run_job(planner, format("%s: its test", stage->origin), err);
}

static int finish(const struct builder *self, struct stage_at_work *work, const char *output,
		  struct error *err)
{
	const struct build_stage *stage = work->stage;
	bool tests = stage->test.count && !self->base->request.building.no_test;
	/* Under the name of berth-image's own drafts, so that it is swept if we are killed. */
	const char *draft =
		tests ? format("%s/.berth-partial-%d", path_parent(output), getpid()) : output;
	struct bytes more;

	if (file_read(AT_FDCWD, in_workspace(work, RECIPE_LABELS), MIB, &more) == 0)
		recipe_add_labels(stage->labels, more.data);
	if (workspace_describe(&work->workspace, &work->planner, stage->labels, err) < 0)
		return -1;
	if (workspace_save(&work->workspace, &work->planner, draft, err) < 0)
		return workspace_keep(&work->workspace, err);
	if (!tests)
		return 0;

	auto_close int held = open(draft, O_RDONLY | O_CLOEXEC);

	flock(held, LOCK_SH);

	int result = test(self, stage, path_absolute(draft), err) < 0 ? -1
		     : rename(draft, output) < 0 ? fail_errno(err, "write %s", output)
						 : 0;

	unlink(draft);
	return result;
}

static int build(struct builder *self, const char *output, struct error *err)
{
	list_each (work, &self->stages) {
		if (begin_stage(self, work, err) < 0)
			return -1;
		if (run_steps(self, work, err) < 0 ||
		    (work == self->stages.items + self->stages.count - 1 &&
		     finish(self, work, output, err) < 0))
			return -1;
	}
	return 0;
}

int builder_run(const struct planner *base, const struct recipe *recipe, const char *output,
		struct error *err)
{
	struct builder self = { .base = base };

	if (check_sources(recipe, &base->config, err) < 0)
		return -1;
	list_each (stage, recipe)
		list_add(&self.stages, { .stage = stage, .workspace.locked_dir.fd = -1 });

	int result = build(&self, output, err);

	list_each (stage, &self.stages)
		workspace_discard(&stage->workspace);
	return result;
}
