#include "launcher/run/launch.h"

#include <signal.h>

#include "launcher/datasets/watch.h"
#include "launcher/devices/sampling.h"
#include "launcher/image/image.h"
#include "launcher/planning/overlays.h"
#include "launcher/proxy/server.h"
#include "launcher/run/input_check.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/host/processes.h"
#include "runtime/job/job.h"

struct launch *launch_create(const struct request *request, const struct context *context,
			     const struct personality *personality)
{
	struct launch *launch = allocate_permanent(sizeof *launch);

	*launch = (struct launch){
		.inputs = { .request = request, .context = context, .personality = personality },
		.image.fd = -1,
		.job = { .request = request, .context = context },
		.scratch = SCRATCH_NONE,
		.outcome.exit_status = STATUS_FAILED,
	};
	return launch;
}

/* Returns whether another attempt is worth making. */
static bool note_refusal(enum refusal refusal, const struct error *err, struct refusals *refused)
{
	if (refusal == REFUSED_FUSE) {
		say_detail("%s; unpacking it instead", err->text);
		refused->fuse = true;
	} else if (refusal == REFUSED_PROC) {
		say("%s; this host refuses a new /proc, so the job stays in its PID namespace",
		    err->text);
		refused->new_proc = true;
	}
	return refusal != REFUSED_NOTHING;
}

/* An image that is already open is replaced only if it is a file that cannot be mounted. */
static int hold_image(const struct plan_inputs *inputs, struct image *image, struct error *err)
{
	const struct request *request = inputs->request;

	if (image->path && !(image->is_file && inputs->refused.fuse))
		return 0;

	struct image_request wanted = image_request_for(request->image, &request->options.image,
							&inputs->context->config);

	wanted.unpack |= inputs->refused.fuse;
	wanted.shows_owners = request->options.root.as_root;
	wanted.refresh &= !image->path;
	wanted.needs_digest = request->options.results.report || inputs->context->config.syslog;
	if (request->policy.is_build_stage)
		wanted.policy = (struct image_policy){ 0 };
	close_fd(&image->fd);
	return image_obtain(&wanted, image, err);
}

int launch_plan(struct launch *launch, struct error *err)
{
	enum refusal refusal;

	do {
		refusal = REFUSED_NOTHING;
		job_devices_release(&launch->job.devices);
		hot_files_release(&launch->job.hot_files);
		overlays_release(&launch->job.plan);
		if (planner_start(&launch->inputs, &launch->job, err) == 0 &&
		    hold_image(&launch->inputs, &launch->image, err) == 0 &&
		    planner_finish(&launch->inputs, &launch->image, &launch->job, &refusal, err) ==
			    0)
			return 0;
	} while (note_refusal(refusal, err, &launch->inputs.refused));
	return -1;
}

static int run_sampled(struct launch *launch, struct error *err)
{
	struct planned_job *job = &launch->job;
	struct sampling sampling;
	const struct job_services services = {
		.deadline_source = { allocation_ask_deadline, &launch->allocation },
		.tasks = { sampling_prepare(&sampling, &job->devices.chosen,
					    hook_request(job->context, job->project.workdir),
					    job->request->options.results.report,
					    job->plan.job_state),
			   recording_task(&launch->recording, &sampling.helpers) },
		.meter = &launch->recording.meter,
		.helpers = &sampling.helpers,
		.calls = proxy_handler(job),
	};

	/* On a busy node, a hook's server that was told to end may still be running. */
	list_each (hook, &job->devices.hooks)
		if (hook->server && hook->server->process.pid > 0)
			processes_add(&sampling.helpers, hook->server->process.pid);

	int result = job_run(&job->plan, &services, &launch->scratch, &launch->outcome, err);

	sampling_finish(&sampling);
	job_devices_release(&job->devices);
	return result;
}

int launch_run(struct launch *launch, struct error *err)
{
	const struct planned_job *job = &launch->job;
	const struct dataset_watch watch =
		dataset_watch_start(&job->datasets.mounted, job->request->options.datasets.count);

	launch->allocation = job->context->allocation;
	while (run_sampled(launch, err) < 0) {
		/* Only a process with one thread can start another job. */
		if (launch->outcome.refusal || job->plan.preflight)
			scratch_finish_sweep(&launch->scratch);
		scratch_release(&launch->scratch);
		if (!note_refusal(launch->outcome.refusal, err, &launch->inputs.refused) ||
		    launch_plan(launch, err) < 0)
			return -1;
	}
	if (!job->plan.preflight)
		input_check_after_job(job, &watch, &launch->outcome);
	hot_files_release(&launch->job.hot_files);
	return 0;
}

int launch_run_and_clean_up(struct launch *launch, struct error *err)
{
	sigset_t mask;

	/* Running a job leaves all signals blocked, and the next job must not inherit that mask. */
	sigprocmask(SIG_SETMASK, NULL, &mask);

	int result = launch_run(launch, err);

	if (result == 0) {
		scratch_finish_sweep(&launch->scratch);
		scratch_release(&launch->scratch);
		close_fd(&launch->scratch.locked_dir.parent);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return result;
}
