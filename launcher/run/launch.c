#include "launcher/run/launch.h"

#include <sched.h>
#include <unistd.h>

#include "launcher/devices/sampling.h"
#include "launcher/image/image.h"
#include "launcher/run/inputs.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int take_operands(struct request *request, const struct words *operands, struct error *err)
{
	const char *image = operands->items[0];
	size_t first =
		operands->count > 1 && equal(operands->items[1], "--") && !request->rules ? 2 : 1;

	list_add(&request->images, image);
	for (size_t i = first; i < operands->count; i++)
		list_add(&request->command, operands->items[i]);
	if (request->rules)
		return 0;
	if (request->verbose && text_matches(image, "*:/*") &&
	    !text_matches(image, "*://* oci*:* docker-archive:*"))
		return fail(err, "-v means verbose; berth's form is --bind %s", image);
	if (request->command.count && *request->command.items[0] == '-' && !request->use_entrypoint)
		return fail(err,
			    "%s follows the image, where the command is expected; put berth's "
			    "options before "
			    "the image, or hand it to the image's entrypoint with --use-entrypoint",
			    request->command.items[0]);
	return 0;
}

int launch_begin(struct planner *planner, const struct words *operands, struct error *err)
{
	const char *start = planner->request.start_directory;

	planner->user = user_find();
	if (take_operands(&planner->request, operands, err) < 0)
		return -1;
	if (start && chdir(start) < 0)
		return fail_errno(err, "--chdir %s", start);
	return config_load(&planner->user, &planner->config, err);
}

/* Returns whether the request was changed to do without what the host refused. */
static bool give_way(struct request *request, enum refusal refusal, const struct error *err)
{
	if (refusal == REFUSED_FUSE) {
		say_detail("%s; unpacking it instead", err->text);
		request->fuse_refused = true;
	} else if (refusal == REFUSED_PROC) {
		say("%s; this host refuses a new /proc, so the job stays in its PID namespace",
		    err->text);
		request->namespaces &= ~CLONE_NEWPID;
	}
	return refusal != REFUSED_NOTHING;
}

int launch_plan(struct planner *planner, struct error *err)
{
	do {
		planner->refusal = REFUSED_NOTHING;
		if (planner_start(planner, err) == 0 &&
		    image_obtain(&planner->request, &planner->config, &planner->image, err) == 0 &&
		    planner_finish(planner, err) == 0)
			return 0;
	} while (give_way(&planner->request, planner->refusal, err));
	return -1;
}

static int run_sampled(struct planner *planner, struct scratch *scratch, struct outcome *outcome,
		       struct error *err)
{
	struct sampling sampling;
	const struct job_services services = {
		.deadline_source = { allocation_ask_deadline, &planner->allocation },
		.task = sampling_prepare(&sampling, &planner->devices,
					 planner_hook_request(planner), planner->request.report,
					 planner->plan.job_state),
		.helpers = &sampling.helpers,
	};

	/* On a busy node a hook that was dismissed may be slow to go. */
	list_each (hook, &planner->hooks)
		if (hook->server && hook->server->process.pid > 0)
			processes_add(&sampling.helpers, hook->server->process.pid);

	int result = job_run(&planner->plan, &services, scratch, outcome, err);

	sampling_finish(&sampling);
	leases_release(&planner->leases);
	return result;
}

int launch_job(struct planner *planner, struct scratch *scratch, struct outcome *outcome,
	       struct error *err)
{
	struct dataset_watch watch =
		dataset_watch_start(&planner->datasets, planner->request.datasets.count);

	while (run_sampled(planner, scratch, outcome, err) < 0) {
		if (outcome->refusal || planner->plan.preflight)
			scratch_finish_sweep(scratch);
		scratch_release(scratch);
		if (!give_way(&planner->request, outcome->refusal, err) ||
		    launch_plan(planner, err) < 0)
			return -1;
	}
	if (!planner->plan.preflight)
		inputs_settle(planner, &watch, outcome);
	return 0;
}
