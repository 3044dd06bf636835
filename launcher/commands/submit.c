/* berth submit checks a job as far as it can, pins its image, and queues a berth run. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "images/index/catalog.h"
#include "images/index/request.h"
#include "launcher/commands/commands.h"
#include "launcher/devices/needs.h"
#include "launcher/image/image.h"
#include "launcher/image/pinning.h"
#include "launcher/planning/overlays.h"
#include "launcher/planning/planner.h"
#include "launcher/planning/threads.h"
#include "launcher/project/project.h"
#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"
#include "launcher/retention/image_users.h"
#include "launcher/run/overlay_writing.h"
#include "launcher/run/preflight.h"
#include "launcher/submit/choice.h"
#include "launcher/submit/directives.h"
#include "launcher/submit/fpgas.h"
#include "launcher/submit/interactive.h"
#include "launcher/submit/output_files.h"
#include "launcher/submit/pinned_inputs.h"
#include "launcher/submit/submission.h"
#include "launcher/submit/submission_record.h"
#include "launcher/submit/user_script.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define POLL_SECONDS_MIN 0.5
#define POLL_SECONDS_MAX 15.0
/* A controller that is being restarted answers again within this time. */
#define UNREACHABLE_SECONDS_MAX 600

static int check_request(const struct request *request, const struct queue_options *queue_options,
			 const struct backend *backend, struct error *err)
{
	const char *names[] = { request->options.name,
				queue_options->queue,
				queue_options->account,
				queue_options->mpi,
				request->options.devices.gpus.model,
				request->options.devices.fpgas.model };

	array_each (name, names)
		if (*name && !equal(*name, text_printable(*name)))
			return fail(err,
				    "'%s' has a control character or is not UTF-8, which no "
				    "scheduler takes in a name",
				    *name);
	if (request->options.devices.gpus.all || request->options.devices.fpgas.all)
		return fail(err, "a scheduler has to be told how many GPUs or FPGAs; write COUNT "
				 "or MODEL:COUNT for all");
	if (queue_options->tasks && queue_options->tasks < queue_options->nodes)
		return fail(err,
			    "--tasks %u is fewer than --nodes %u; it counts the tasks of all nodes "
			    "together",
			    queue_options->tasks, queue_options->nodes);
	if (queue_options->direct && backend != &kubernetes_backend)
		return fail(err,
			    "--direct is for Kubernetes, and the scheduler is %s; leave it out",
			    backend->name);
	return 0;
}

static int describe(struct submission *self, const struct backend *backend, struct error *err)
{
	self->options = (struct words){ 0 };
	return backend->describe(self, err);
}

/* A hook may add a program such as nvidia-smi on the node, so the image need not have the
 * command. */
static int run_preflight(const struct submission *self, struct needs *needs, struct error *err)
{
	const struct device_options *devices = &self->request->options.devices;
	struct request pinned = *self->request;
	const char *name = pinned.command.count ? pinned.command.items[0] : "/";
	struct preflight result;

	pinned.image = self->image;

	bool starts = preflight_run(&pinned, self->context, &result, err) == 0;
	bool has_devices = devices->gpus.count || devices->fpgas.count || devices->devices.count ||
			   result.needs.files.count;

	*needs = result.needs;
	if (starts)
		return 0;
	if (!has_devices || result.status != STATUS_NOT_FOUND || strpbrk(name, "/.") ||
	    file_exists(AT_FDCWD, path_join(self->job->project.workdir, name)))
		return -1;
	say("the image has no %s, so the job will fail unless the devices' hook brings it", name);
	return 0;
}

/* The user's script may name the working directory and the FPGAs, so it completes the request. */
static int complete_request(struct submission *self, struct request *request,
			    const struct backend **backend, struct error *err)
{
	const char *scheduler =
		self->queue->scheduler ? self->queue->scheduler : self->context->config.scheduler;

	if (!(self->directory = path_real(".")))
		return fail_errno(err, "the current directory");
	if (backend_choose(scheduler, backend, &self->client, err) < 0 ||
	    check_request(request, self->queue, *backend, err) < 0 ||
	    user_script_read(self, request, err) < 0 ||
	    interactive_prepare(self, request, backend, err) < 0 ||
	    pinned_inputs_begin(self, request, err) < 0)
		return -1;
	fpgas_read_script(self, *backend, request);
	return 0;
}

/* With --direct there is no berth in the pod to mount a pack or to set the thread counts. */
static int plan_for_direct(const struct job_options *options, struct planned_job *job,
			   struct error *err)
{
	list_each (dataset, &job->datasets.mounted)
		if (options->datasets.count && dataset->form == FORM_PACKED)
			return fail(err,
				    "--dataset %s is packed, and only berth can mount that; leave "
				    "out --direct",
				    dataset->name);
	plan_thread_counts(MAX(options->limits.cpus, 1), origin_of(ORIGIN_OPTION, "--cpus"),
			   &job->project, &job->servers, &job->plan.environment);
	return 0;
}

static int check_one_writer(const struct submission *self, struct error *err)
{
	bool runs_several = self->queue->tasks > 1 || self->queue->nodes > 1 ||
			    (self->indices.count > 1 && self->indices.at_once != 1);

	if (runs_several && overlay_writing_is_asked(self->request, &self->context->config))
		return fail(
			err,
			"only one task at a time can write to an overlay file; let the tasks only "
			"read it, as with --overlay FILE:ro, or end an array's indices with %%1");
	return 0;
}

static int plan(const struct submission *self, struct planned_job *job, struct error *err)
{
	if (preflight_plan(self->request, self->context, job, err) < 0 ||
	    check_one_writer(self, err) < 0 || user_script_check_visible(self, err) < 0 ||
	    (self->queue->direct && plan_for_direct(&self->request->options, job, err) < 0))
		return -1;
	project_read_scripts(&job->project, &job->plan);
	return 0;
}

static int pin_image(struct submission *self, struct error *err)
{
	const struct request *request = self->request;
	struct image_request wanted =
		image_request_for(request->image, &request->options.image, &self->context->config);

	wanted.dry_run = request->options.dry_run;
	/* The job's changes belong in the image that was named, and not in a copy. */
	if (request->options.root.writable)
		return (self->image = path_of_writable_image(request, &self->context->config, err))
			       ? 0
			       : -1;
	return image_pin(&wanted, self->queue->direct, &self->image, err);
}

/* A dry run copies nothing, so it can check the command only in an image that is ready to run. */
static bool may_run_preflight(const struct submission *self)
{
	const struct job_options *options = &self->request->options;
	const struct image_request wanted =
		image_request_for(self->image, &options->image, &self->context->config);

	if (self->queue->direct || !options->dry_run || image_needs_no_copy(&wanted))
		return !self->queue->direct;
	say("the command was not checked, as --dry-run neither pulls nor unpacks the image; to "
	    "have "
	    "it checked, run berth %s first",
	    wanted.unpack ? "warm" : "pull");
	return false;
}

static int write_document(struct submission *self, const struct backend *backend, struct error *err)
{
	const struct needs *on_host = &self->job->devices.needs;
	struct needs needs = *on_host;

	/* The backend first sees the job without its image, so that a refusal costs no download. */
	if (fpgas_decide(self, backend, &needs, err) < 0 || describe(self, backend, err) < 0 ||
	    pin_image(self, err) < 0 ||
	    (may_run_preflight(self) && run_preflight(self, &needs, err) < 0))
		return -1;
	/* The preflight may have found more of the job's files in the image. */
	if (needs.files.count > on_host->files.count &&
	    fpgas_decide(self, backend, &needs, err) < 0)
		return -1;
	fpgas_warn_if_missing(self, &needs);
	if (self->directives.count && !directives_have(&self->directives, backend->directives))
		say("%s does not read the script's %.*s lines; ask with berth's options",
		    backend->name, (int)strcspn(self->directives.items[0], " \t"),
		    self->directives.items[0]);
	if (!is_interactive(self->queue) && pinned_inputs_complete(self, backend, err) < 0)
		return -1;
	submission_record_prepare(self);
	return describe(self, backend, err);
}

static struct image_note note_image(const struct submission *self)
{
	return self->queue->direct ? (struct image_note){ .fd = -1 }
				   : image_note_start(&self->context->config, self->image);
}

static int submit(struct submission *self, const struct backend *backend, struct error *err)
{
	struct image_note note = note_image(self);

	if (backend->submit(self, err) < 0) {
		image_note_discard(&note);
		return self->fpgas.reason ? fail_advice(err, "%s", self->fpgas.reason) : -1;
	}
	image_note_job(&note, backend, self);
	output_files_announce(self, backend);
	submission_record_write(self, backend);
	return 0;
}

static int attend(struct submission *self, const struct backend *backend, struct error *err)
{
	struct image_note note = note_image(self);
	int status = interactive_run(self, backend, err);

	image_note_discard(&note);
	return status;
}

static int await(struct submission *self, const struct backend *backend, struct error *err)
{
	double pause = POLL_SECONDS_MIN, answered_at = clock_now();

	for (int ended; (ended = backend->poll(self, err)) <= 0;
	     pause = MIN(1.2 * pause, POLL_SECONDS_MAX)) {
		if (ended == 0)
			answered_at = clock_now();
		else if (err->number != EAGAIN ||
			 clock_now() > answered_at + UNREACHABLE_SECONDS_MAX)
			return fail_within(err, "wait for job %s", self->job_id);
		clock_sleep(pause);
	}
	if (self->status)
		say("job %s ended with status %d%s%s", self->job_id, self->status,
		    self->ending ? "; " : "", self->ending ? self->ending : "");
	return self->status;
}

static int print(const char *text, struct error *err)
{
	return write_all(STDOUT_FILENO, text, strlen(text)) < 0
		       ? fail_errno(err, "print %.40s", text)
		       : 0;
}

static const char *result_text(const struct submission *self, const struct backend *backend,
			       bool json)
{
	if (!json)
		return self->job_id ? format("%s\n", text_printable(self->job_id)) : self->document;
	return json_format(json_permanent(json_pack(
		"{ss so so so so}", "scheduler", backend->name, "job_id",
		json_from_text(self->job_id), "image", json_from_text(self->image), "document",
		json_from_text(self->document), "output", json_from_text(self->output))));
}

int submit_with_pins(const struct command_line *line, const struct pins *pins,
		     const struct code_source *source, struct error *err)
{
	const struct submit_options *options = &line->options.submit;
	struct request request = request_from_operands(&options->job, &line->operands);
	const struct backend *backend;
	struct planned_job job;
	struct context context;
	struct submission self = {
		.request = &request,
		.queue = &options->queue,
		.typed = &line->typed,
		.context = &context,
		.job = &job,
		.nodes = MAX(options->queue.nodes, 1),
		.tasks = MAX(options->queue.tasks, MAX(options->queue.nodes, 1)),
		.image = request.image,
		.source = *source,
	};
	bool dry_run = options->job.dry_run;

	request.pins = *pins;
	if ((!options->queue.jupyter && request_check_operands(&request, err) < 0) ||
	    context_load(options->job.start_directory, &context, err) < 0 ||
	    complete_request(&self, &request, &backend, err) < 0 || plan(&self, &job, err) < 0 ||
	    write_document(&self, backend, err) < 0 ||
	    (!dry_run && !is_interactive(&options->queue) && submit(&self, backend, err) < 0)) {
		pinned_inputs_discard(&self);
		return -1;
	}
	if (dry_run)
		pinned_inputs_discard(&self);
	if (is_interactive(&options->queue) && !dry_run)
		return attend(&self, backend, err);
	if (print(result_text(&self, backend, line->options.common.json), err) < 0)
		return -1;
	return options->queue.wait && !dry_run ? await(&self, backend, err) : 0;
}

int command_submit(const struct command_line *line, struct error *err)
{
	return submit_with_pins(line, &(struct pins){ 0 }, &(struct code_source){ 0 }, err);
}
