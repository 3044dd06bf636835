#include "launcher/build/builder.h"

#include <signal.h>
#include <sys/file.h>

#include "images/index/lookup.h"
#include "images/index/name.h"
#include "images/index/request.h"
#include "launcher/image/image.h"
#include "launcher/planning/native.h"
#include "launcher/reporting/ending.h"
#include "launcher/request/modes.h"
#include "launcher/run/launch.h"
#include "launcher/run/workspace.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/command/copy_ops.h"
#include "runtime/plan/outcome.h"

/* A directory in the workspace, for files that are being copied into or out of the root. */
#define STAGING "/.berth-build"
#define PROXIES                                                                                    \
	"http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY "    \
	"ALL_PROXY NO_PROXY"

struct stage_state {
	const struct build_stage *stage;
	const struct context *context;
	struct request request; /* what the stage's jobs have in common */
	struct image image;	/* held open from the stage's start, so that all its jobs use it */
	struct workspace workspace;
	struct copy_ops copy_ops; /* pending until the stage's next job */
};

struct builder {
	const struct build *build;
	struct LIST_OF(struct stage_state) stages;
};

static const char *in_workspace(const struct stage_state *state, const char *path)
{
	return format("%s%s", state->workspace.path, path);
}

/* The job resolves image unless it is open already. what names the job in an error. */
static int run_build_job(const struct request *request, const struct context *context,
			 struct image *image, const char *what, struct error *err)
{
	struct launch *launch = launch_create(request, context, &native_personality);
	const struct outcome *outcome = &launch->outcome;

	image_follow_rename(image);
	launch->image = *image;

	int result = launch_plan(launch, err) < 0 ? -1 : launch_run_and_clean_up(launch, err);

	/* Where FUSE is refused, the launch has exchanged a SIF for its unpacked tree. */
	*image = launch->image;
	if (result < 0)
		return what ? fail_within(err, "%s", what) : -1;
	if (outcome->ended_by != ENDED_BY_EXIT || ending_was_forced(outcome))
		ending_explain(&launch->job, outcome, NULL);
	if (outcome->exit_status || outcome->was_terminated)
		return fail(err,
			    "%s ended with status %d, so nothing was built; its output is above",
			    what ? what : "a copy", outcome->exit_status);
	return 0;
}

static struct mounts staging_and_tmp(const struct stage_state *state, const char *staging,
				     bool read_only)
{
	struct mounts binds = { 0 };

	list_add(&binds, { MOUNT_BIND, staging, STAGING, origin_of(ORIGIN_FEATURE, "the build"),
			   .read_only = read_only });
	list_add(&binds, { MOUNT_BIND, in_workspace(state, "/tmp"), "/tmp",
			   .origin = origin_of(ORIGIN_FEATURE, "the build") });
	return binds;
}

/* This job sees nothing of the host, so that it reads and writes only the image's files. */
static int run_copy_ops(struct stage_state *state, struct copy_ops copy_ops, const char *staging,
			struct error *err)
{
	struct request request = state->request;

	request.copy_ops = copy_ops;
	request.options.mounts.binds = request.options.datasets = (struct words){ 0 };
	request.options.devices = (struct device_options){ 0 };
	request.policy.devices.kinds = NULL;
	request.policy.view.no_system_mounts = true;
	request.policy.view.binds = staging_and_tmp(state, staging, false);
	return copy_ops.count ? run_build_job(&request, state->context, &state->image, NULL, err)
			      : 0;
}

static int flush_copy_ops(struct stage_state *state, struct error *err)
{
	struct copy_ops copy_ops = state->copy_ops;

	state->copy_ops = (struct copy_ops){ 0 };
	return run_copy_ops(state, copy_ops, in_workspace(state, STAGING), err);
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

/* Files go through the staging directory, so that links are followed in the right root. */
static int prepare_copy(struct builder *self, struct stage_state *state,
			const struct build_step *step, const char *slot, struct error *err)
{
	struct copy_op out = { step->source, format("%s/", slot), .keeps_paths = !step->destination,
			       .origin = origin_of(ORIGIN_RECIPE, step->origin) };
	struct copy_ops outward = { 0 };

	list_add(&state->copy_ops, { slot, destination_of(step), .whole = true,
				     .origin = origin_of(ORIGIN_RECIPE, step->origin) });
	if (!step->from_stage) {
		out.destination = in_workspace(state, out.destination);
		return copy_op_run(&out, COPY_TARGETS, err) < 0
			       ? fail_within(err, "%s", step->origin)
			       : 0;
	}
	list_add(&outward, out);
	if (run_copy_ops(&self->stages.items[step->from_stage - 1], outward,
			 in_workspace(state, STAGING), err) < 0)
		return -1;
	/* A copy of the whole root contains the staging directory. */
	tree_remove(AT_FDCWD, in_workspace(state, format("%s" STAGING, slot)));
	return 0;
}

static int run_script(struct stage_state *state, const struct build_step *step, const char *script,
		      struct error *err)
{
	struct request request = state->request;

	words_append(&request.command, &step->interpreter);
	list_add(&request.command, script);
	request.policy.view.binds = staging_and_tmp(state, in_workspace(state, STAGING), true);
	list_each (bind, &state->request.policy.view.binds)
		list_add(&request.policy.view.binds, *bind);
	return flush_copy_ops(state, err) < 0
		       ? -1
		       : run_build_job(&request, state->context, &state->image, step->origin, err);
}

static int run_step(struct builder *self, struct stage_state *state, const struct build_step *step,
		    struct error *err)
{
	const char *slot = format(STAGING "/step-%td", step - state->stage->steps.items + 1),
		   *on_host = in_workspace(state, slot);

	if (step->kind == STEP_COPY)
		return prepare_copy(self, state, step, slot, err);
	if (file_write(AT_FDCWD, on_host, step->text, strlen(step->text), 0600) < 0 ||
	    chmod(on_host, step->mode | S_IRUSR) < 0)
		return fail_errno(err, "write to %s", state->workspace.path);
	if (step->kind == STEP_RUN)
		return run_script(state, step, slot, err);
	list_add(&state->copy_ops, { slot, step->destination, .append = step->kind == STEP_APPEND,
				     .origin = origin_of(ORIGIN_RECIPE, step->origin) });
	return 0;
}

static int run_steps(struct builder *self, struct stage_state *state, struct error *err)
{
	/* The image must be readable by others, whatever the user's umask is. */
	mode_t users_umask = umask(022);
	int result = 0;

	list_each (step, &state->stage->steps)
		result = result < 0 ? -1 : run_step(self, state, step, err);
	result = result < 0 ? -1 : flush_copy_ops(state, err);
	umask(users_umask);
	return result;
}

static int begin_stage(const struct build *build, struct stage_state *state, struct error *err)
{
	struct request *request = &state->request;
	struct words variables = text_split(PROXIES, ' ');

	if (workspace_create(build->context, &state->workspace, err) < 0)
		return -1;
	if (mkdir(in_workspace(state, STAGING), 0700) < 0 ||
	    mkdir(in_workspace(state, "/tmp"), 0700) < 0 ||
	    chmod(in_workspace(state, "/tmp"), 01777) < 0 ||
	    make_directories(AT_FDCWD, in_workspace(state, "/scratch/etc"), 0755) < 0)
		return fail_errno(err, "write to %s", state->workspace.path);
	words_append(&variables, &state->stage->variables);
	words_append(&variables, &build->base->options.environment.env);
	*request = request_for_saving(request_for_build(*build->base), state->workspace.path);
	request->image = state->stage->base ? state->stage->base : in_workspace(state, "/scratch");
	request->options.environment.env = variables;

	const struct image_request wanted =
		image_request_for(request->image, &request->options.image, &build->context->config);

	return image_obtain(&wanted, &state->image, err) < 0
		       ? fail_within(err, "%s", state->stage->origin)
		       : 0;
}

/* Checks all that can be checked before anything is fetched or run. */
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

/* The test runs on the finished image, as its users will run it. */
static int test(const struct build *build, const struct build_stage *stage, const char *path,
		struct error *err)
{
	struct request request = request_for_build(*build->base);
	struct image image = { .fd = -1 };

	request.image = path;
	request.command = stage->test;

	int result = run_build_job(&request, build->context, &image,
				   format("%s: its test", stage->origin), err);

	close_fd(&image.fd);
	return result;
}

static int finish(const struct build *build, struct stage_state *state, const char *output,
		  struct error *err)
{
	const struct build_stage *stage = state->stage;
	bool tests = stage->test.count && build->runs_test;
	/* The draft is named like berth-image's own, so that it is swept if berth is killed. */
	const char *draft =
		tests ? format("%s/.berth-partial-%d", path_parent(output), getpid()) : output;
	struct bytes more;

	if (file_read(AT_FDCWD, in_workspace(state, RECIPE_LABELS), MIB, &more) == 0)
		recipe_add_labels(stage->labels, more.data);
	image_follow_rename(&state->image);
	if (workspace_describe(&state->workspace, &state->image, stage->labels, err) < 0)
		return -1;
	if (workspace_save(&state->workspace, &state->image, &build->base->options.image,
			   &build->context->config, draft, err) < 0)
		return workspace_keep(&state->workspace, err);
	if (!tests)
		return 0;

	auto_close int held = open(draft, O_RDONLY | O_CLOEXEC);

	flock(held, LOCK_SH);

	int result = test(build, stage, path_absolute(draft), err) < 0 ? -1
		     : rename(draft, output) < 0 ? fail_errno(err, "write %s", output)
						 : 0;

	unlink(draft);
	return result;
}

static int build_stages(struct builder *self, const char *output, struct error *err)
{
	list_each (state, &self->stages) {
		if (begin_stage(self->build, state, err) < 0)
			return -1;
		if (run_steps(self, state, err) < 0 ||
		    (state == self->stages.items + self->stages.count - 1 &&
		     finish(self->build, state, output, err) < 0))
			return -1;
	}
	return 0;
}

int builder_run(const struct build *build, const struct recipe *recipe, const char *output,
		struct error *err)
{
	struct builder self = { .build = build };

	if (check_sources(recipe, &build->context->config, err) < 0)
		return -1;
	list_each (stage, recipe)
		list_add(&self.stages, { stage, build->context, .workspace.locked_dir.fd = -1 });

	int result = build_stages(&self, output, err);

	list_each (stage, &self.stages)
		workspace_discard(&stage->workspace);
	return result;
}
