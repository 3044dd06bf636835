#include "launcher/building/builder.h"

#include <signal.h>
#include <sys/file.h>

#include "launcher/building/saving.h"
#include "launcher/image.h"
#include "launcher/launch.h"
#include "launcher/reporting/ending.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/errands.h"

/* A directory of the workspace, for what is on its way into the root or out of it. */
#define HATCH "/.berth-build"
#define PROXIES                                                                                    \
	"http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY "    \
	"ALL_PROXY NO_PROXY"

static const struct outlook only_the_image = { .no_workdir = true,
					       .no_site_binds = true,
					       .no_datasets = true,
					       .no_stand_ins = true,
					       .no_home = true,
					       .home = "/root",
					       .directory = "/" };

struct stage_at_work {
	const struct build_stage *stage;
	struct planner planner; /* for its jobs */
	struct workspace workspace;
	struct errands errands; /* that wait for a job */
};

struct builder {
	const struct planner *site;
	struct LIST_OF(struct stage_at_work) stages;
};

static const char *in_workspace(const struct stage_at_work *site, const char *path)
{
	return format("%s%s", site->workspace.path, path);
}

/* A job leaves all signals blocked, and the next must not start so. */
static int run_job(struct planner planner, const char *what, struct error *err)
{
	struct scratch *scratch = lasting(sizeof *scratch);
	struct outcome outcome;
	sigset_t mask;
	/* What is built is for others to read, whatever the user's own files are. */
	mode_t users_umask = umask(022);

	sigprocmask(SIG_SETMASK, NULL, &mask);

	int result =
		launch_plan(&planner, err) < 0 ? -1 : launch_job(&planner, scratch, &outcome, err);

	if (result == 0) {
		scratch_finish_sweep(scratch);
		scratch_release(scratch);
		if (outcome.ended_by != ENDED_BY_EXIT)
			ending_explain(&planner, &outcome, NULL);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	umask(users_umask);
	if (result < 0)
		return what ? fail_within(err, "%s", what) : -1;
	if (outcome.exit_status || outcome.was_told_to_end)
		return fail(err,
			    "%s ended with status %d, so nothing was built; its output is above",
			    what ? what : "a copy", outcome.exit_status);
	return 0;
}

static int run_errands(const struct stage_at_work *site, struct errands errands, const char *hatch,
		       struct error *err)
{
	struct planner planner = site->planner;

	/* Not the user's binds, so that only what will be saved is written to. */
	planner.request.binds = (struct words){ 0 };
	words_add(&planner.request.binds, format("%s:" HATCH, hatch),
		  format("%s:/tmp", in_workspace(site, "/tmp")));
	planner.request.errands = errands;
	return errands.count ? run_job(planner, NULL, err) : 0;
}

static int flush_errands(struct stage_at_work *site, struct error *err)
{
	struct errands errands = site->errands;

	site->errands = (struct errands){ 0 };
	return run_errands(site, errands, in_workspace(site, HATCH), err);
}

/* Without a destination, each goes to the path that it has. */
static const char *destination_of(const struct build_step *step)
{
	if (!step->destination)
		return format("%s/", path_parent(path_normal("/", step->source)));
	return format("%s%s", path_normal("/", step->destination),
		      ends_with(step->destination, "/") || text_matches(step->source, ". */.")
			      ? "/"
			      : "");
}

/* By way of the hatch, as the source's links are to be followed there, and the destination's here.
 */
static int prepare_copy(struct builder *self, struct stage_at_work *site,
			const struct build_step *step, const char *slot, struct error *err)
{
	struct errand out = { step->source, format("%s/", slot), .origin = step->origin };
	struct errands outward = { 0 };

	list_add(&site->errands, { slot,
				   !step->destination && text_matches(step->source, ". */.")
					   ? path_normal("/", step->source)
					   : destination_of(step),
				   .whole = true, .origin = step->origin });
	if (step->from_stage) {
		list_add(&outward, out);
		return run_errands(&self->stages.items[step->from_stage - 1], outward,
				   in_workspace(site, HATCH), err);
	}
	out.destination = in_workspace(site, out.destination);
	return errand_run(&out, COPY_TARGETS, err) < 0 ? fail_within(err, "%s", step->origin) : 0;
}

static int run_script(struct stage_at_work *site, const struct build_step *step, const char *script,
		      struct error *err)
{
	struct planner planner = site->planner;

	planner.request.command = planner.request.binds = (struct words){ 0 };
	words_append(&planner.request.command, &step->interpreter);
	list_add(&planner.request.command, script);
	words_add(&planner.request.binds, format("%s:" HATCH ":ro", in_workspace(site, HATCH)),
		  format("%s:/tmp", in_workspace(site, "/tmp")));
	words_append(&planner.request.binds, &site->planner.request.binds);
	return flush_errands(site, err) < 0 ? -1 : run_job(planner, step->origin, err);
}

static int run_step(struct builder *self, struct stage_at_work *site, const struct build_step *step,
		    struct error *err)
{
	const char *slot = format(HATCH "/step-%td", step - site->stage->steps.items + 1),
		   *on_host = in_workspace(site, slot);

	if (step->kind == STEP_COPY)
		return prepare_copy(self, site, step, slot, err);
	if (file_write(AT_FDCWD, on_host, step->text, strlen(step->text), 0600) < 0 ||
	    chmod(on_host, step->mode | S_IRUSR) < 0)
		return fail_errno(err, "write to %s", site->workspace.path);
	if (step->kind == STEP_RUN)
		return run_script(site, step, slot, err);
	list_add(&site->errands, { slot, step->destination, .append = step->kind == STEP_APPEND,
				   .origin = step->origin });
	return 0;
}

static int begin_stage(const struct builder *self, struct stage_at_work *site, struct error *err)
{
	struct planner *planner = &site->planner;
	struct request *request = &planner->request;

	*planner = *self->site;
	if (workspace_create(planner, &site->workspace, err) < 0)
		return -1;
	if (mkdir(in_workspace(site, HATCH), 0700) < 0 ||
	    mkdir(in_workspace(site, "/tmp"), 0700) < 0 ||
	    chmod(in_workspace(site, "/tmp"), 01777) < 0 ||
	    make_directories(AT_FDCWD, in_workspace(site, "/scratch/etc"), 0755) < 0)
		return fail_errno(err, "write to %s", site->workspace.path);
	request->images = text_split(
		site->stage->base ? site->stage->base : in_workspace(site, "/scratch"), 0);
	request->workspace = site->workspace.path;
	request->as_root = request->clean_env = true;
	request->outlook = only_the_image;
	request->env = text_split(PROXIES, ' ');
	words_append(&request->env, &site->stage->variables);
	words_append(&request->env, &self->site->request.env);
	if (image_obtain(request, &planner->config, &planner->image, err) < 0)
		return fail_within(err, "%s", site->stage->origin);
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
			    errand_sources(&(struct errand){ .source = step->source }, &sources,
					   err) < 0)
				return fail_within(err, "%s", step->origin);
	}
	return 0;
}

/* On the image itself, as its users will run it. */
static int test(const struct builder *self, const struct build_stage *stage, const char *image,
		struct error *err)
{
	struct planner planner = *self->site;

	planner.request.images = text_split(image, 0);
	planner.request.command = stage->test;
	planner.request.as_root = planner.request.clean_env = true;
	planner.request.outlook = only_the_image;
	return run_job(planner, format("%s: its test", stage->origin), err);
}

static int finish(const struct builder *self, struct stage_at_work *site, const char *output,
		  struct error *err)
{
	const struct build_stage *stage = site->stage;
	bool tests = stage->test.count && !self->site->request.building.no_test;
	/* Under the name of berth-image's own drafts, so that it is swept if we are killed. */
	const char *draft =
		tests ? format("%s/.berth-partial-%d", path_parent(output), getpid()) : output;
	struct bytes more;

	if (file_read(AT_FDCWD, in_workspace(site, RECIPE_LABELS), MIB, &more) == 0)
		recipe_add_labels(stage->labels, more.data);
	if (workspace_describe(&site->workspace, &site->planner, stage->labels, err) < 0)
		return -1;
	if (workspace_save(&site->workspace, &site->planner, draft, err) < 0)
		return workspace_keep(&site->workspace, err);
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
	list_each (site, &self->stages) {
		if (begin_stage(self, site, err) < 0)
			return -1;
		list_each (step, &site->stage->steps)
			if (run_step(self, site, step, err) < 0)
				return -1;
		if (flush_errands(site, err) < 0 ||
		    (site == self->stages.items + self->stages.count - 1 &&
		     finish(self, site, output, err) < 0))
			return -1;
	}
	return 0;
}

int builder_run(const struct planner *site, const struct recipe *recipe, const char *output,
		struct error *err)
{
	struct builder self = { .site = site };

	if (check_sources(recipe, &site->config, err) < 0)
		return -1;
	list_each (stage, recipe)
		list_add(&self.stages, { .stage = stage, .workspace.claim.fd = -1 });

	int result = build(&self, output, err);

	list_each (stage, &self.stages)
		workspace_discard(&stage->workspace);
	return result;
}
