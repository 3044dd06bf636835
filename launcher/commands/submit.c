/* berth submit: check all that can be checked, pin the image, and queue a berth run. */
#include "launcher/commands/commands.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/image/pinning.h"
#include "launcher/retention/image_users.h"
#include "launcher/run/launch.h"
#include "launcher/run/preflight.h"
#include "launcher/submit/directives.h"
#include "launcher/submit/fpgas.h"
#include "launcher/submit/users_script.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define POLL_SECONDS_MIN 0.5
#define POLL_SECONDS_MAX 15.0
/* A controller that is being restarted answers again within this. */
#define SILENCE_SECONDS_MAX 600

static int check_request(const struct request *request, const struct backend *backend,
			 struct error *err)
{
	const struct queueing *queueing = &request->queueing;
	const char *names[] = { request->name, queueing->queue,	    queueing->account,
				queueing->mpi, request->gpus.model, request->fpgas.model };

	array_each (name, names)
		if (*name && !equal(*name, text_printable(*name)))
			return fail(err,
				    "'%s' has a control character or is not UTF-8, which no "
				    "scheduler takes in a name",
				    *name);
	if (request->gpus.all || request->fpgas.all)
		return fail(err, "a scheduler has to be told how many GPUs or FPGAs; write COUNT "
				 "or MODEL:COUNT for all");
	if (queueing->tasks && queueing->tasks < queueing->nodes)
		return fail(err,
			    "--tasks %u is fewer than --nodes %u; it counts the tasks of all nodes "
			    "together",
			    queueing->tasks, queueing->nodes);
	if (queueing->direct && backend != &kubernetes_backend)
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

/* A hook may bring a program to the node, as it does nvidia-smi. */
static int run_preflight(const struct submission *self, struct needs *needs, struct error *err)
{
	const struct request *request = self->request;
	const char *name = request->command.count ? request->command.items[0] : "/";
	struct preflight result;

	if (request->queueing.direct)
		return 0;

	bool starts = preflight_run(self->planner, self->image, &result, err) == 0;
	bool has_devices = request->gpus.count || request->fpgas.count || request->devices.count ||
			   result.needs.files.count;

	*needs = result.needs;
	if (starts)
		return 0;
	if (!has_devices || result.status != STATUS_NOT_FOUND || strpbrk(name, "/.") ||
	    file_exists(AT_FDCWD, path_join(self->planner->workdir, name)))
		return -1;
	say("the image has no %s, so the job will fail unless the devices' hook brings it", name);
	return 0;
}

static int prepare(struct submission *self, struct planner *planner, const struct backend **backend,
		   struct error *err)
{
	struct request *request = allocate_permanent(sizeof *request);
	const struct queueing *queueing = &planner->request.queueing;

	self->nodes = MAX(queueing->nodes, 1);
	self->tasks = MAX(queueing->tasks, self->nodes);
	if (!(self->directory = path_real(".")))
		return fail_errno(err, "the current directory");
	if (backend_choose(queueing->scheduler ? queueing->scheduler : planner->config.scheduler,
			   backend, &self->client, err) < 0 ||
	    check_request(&planner->request, *backend, err) < 0 ||
	    users_script_read(self, &planner->request, err) < 0)
		return -1;
	fpgas_read_script(self, *backend, &planner->request);
	*request = planner->request;
	self->request = request;
	self->image = request->images.items[0];
	if (preflight_plan(planner, err) < 0 || users_script_check_seen(self, err) < 0)
		return -1;
	list_each (dataset, &planner->datasets)
		if (queueing->direct && request->datasets.count && dataset->form == FORM_PACKED)
			return fail(err,
				    "--dataset %s is packed, and only berth can mount that; leave "
				    "out --direct",
				    dataset->name);
	if (queueing->direct)
		plan_thread_counts(planner, MAX(request->cpus, 1),
				   origin_of(ORIGIN_OPTION, "--cpus"));

	struct needs needs = planner->needs;

	plan_scripts(planner);
	/* Twice, so that what the backend refuses costs no download. */
	if (fpgas_settle(self, *backend, &needs, err) < 0 || describe(self, *backend, err) < 0 ||
	    image_pin(request, &planner->config, &self->image, err) < 0 ||
	    run_preflight(self, &needs, err) < 0)
		return -1;
	/* The image may hold some of the files. */
	if (needs.files.count > planner->needs.files.count &&
	    fpgas_settle(self, *backend, &needs, err) < 0)
		return -1;
	fpgas_warn_if_missing(self, &needs);
	if (self->directives.count && !directives_have(&self->directives, (*backend)->directives))
		say("%s does not read the script's %.*s lines; ask with berth's options",
		    (*backend)->name, (int)strcspn(self->directives.items[0], " \t"),
		    self->directives.items[0]);
	return describe(self, *backend, err);
}

static int hand_in(struct submission *self, const struct backend *backend, struct error *err)
{
	struct image_note note = self->request->queueing.direct
					 ? (struct image_note){ .fd = -1 }
					 : image_note_start(&self->planner->config, self->image);

	if (backend->hand_in(self, err) < 0) {
		image_note_discard(&note);
		return self->fpgas.reason ? fail_advice(err, "%s", self->fpgas.reason) : -1;
	}
	image_note_job(&note, backend, self);
	return 0;
}

static int await(struct submission *self, const struct backend *backend, struct error *err)
{
	double pause = POLL_SECONDS_MIN, heard = clock_now();

	for (int ended; (ended = backend->poll(self, err)) <= 0;
	     pause = MIN(1.2 * pause, POLL_SECONDS_MAX)) {
		if (ended == 0)
			heard = clock_now();
		else if (err->number != EAGAIN || clock_now() > heard + SILENCE_SECONDS_MAX)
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

static const char *receipt(const struct submission *self, const struct backend *backend)
{
	if (!self->request->json)
		return self->job_id ? format("%s\n", text_printable(self->job_id)) : self->document;
	return json_format(json_permanent(json_pack(
		"{ss so so so}", "scheduler", backend->name, "job_id", json_from_text(self->job_id),
		"image", json_from_text(self->image), "document", json_from_text(self->document))));
}

int command_submit(const struct request *request, const struct words *operands, struct error *err)
{
	struct planner planner = { .request = *request };
	struct submission submission = { .planner = &planner };
	const struct backend *backend;

	if (launch_begin(&planner, operands, err) < 0 ||
	    prepare(&submission, &planner, &backend, err) < 0 ||
	    (!request->dry_run && hand_in(&submission, backend, err) < 0) ||
	    print(receipt(&submission, backend), err) < 0)
		return -1;
	return request->queueing.wait && !request->dry_run ? await(&submission, backend, err) : 0;
}
