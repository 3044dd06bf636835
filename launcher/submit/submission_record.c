#include "launcher/submit/submission_record.h"

#include "launcher/code/change_check.h"
#include "launcher/history/job_description.h"
#include "launcher/history/store.h"
#include "runtime/base/background.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define WAIT_SECONDS 15

struct pending_write {
	const char *history;
	const char *side_file;
	struct history_entry entry;
	json_t *contents; /* NULL: only the directory is made */
};

static const char *write_now(const void *context)
{
	struct pending_write pending = *(const struct pending_write *)context;
	struct error err;
	int result =
		!pending.contents ? history_create(pending.history, &err)
		: pending.side_file
			? history_write_side_file(pending.history, pending.side_file,
						  pending.contents, &err)
			: history_write(pending.history, &pending.entry, pending.contents, &err);

	return result < 0 ? text_copy(err.text) : NULL;
}

static bool write_in_time(const struct pending_write *pending)
{
	struct background writer;

	background_start(&writer, write_now, pending);

	const char *failure = background_wait(&writer, WAIT_SECONDS)
				      ? writer.result
				      : format("%s does not answer", pending->history);

	if (failure)
		say_error("the job is not in the history, so berth job will not know all about it: "
			  "%s; make room there, or set history or keep_history in berth.json",
			  failure);
	return !failure;
}

void submission_record_prepare(struct submission *self)
{
	bool checks_code = self->code.files.count && !self->pins.snapshot && !self->queue->direct;
	const struct pending_write pending = {
		self->submitted.history, history_side_file(self->key, "code"),
		.contents = checks_code && self->submitted.history
				    ? change_check_prepare(self->job->project.workdir, &self->code)
				    : NULL
	};

	self->submitted_at = clock_unix();
	if (pending.history && !write_in_time(&pending))
		self->submitted.history = NULL;
}

static json_t *describe(const struct submission *self)
{
	const struct job_description job = {
		.verb = "submit",
		.directory = self->directory,
		.workdir = self->job->project.workdir,
		.image = self->image,
		.options = job_description_options(self->typed, &self->pins.datasets),
		.command = self->request->command,
		.datasets = self->pins.datasets,
		.output = self->output,
		.errors = self->errors,
		.snapshot = self->pins.snapshot,
	};
	json_t *record = json_permanent(json_pack("{sf}", "submitted_at", self->submitted_at));

	json_set_exact(record, "image_as_typed", request_image_for_display(self->request));
	json_set_exact(record, "array", self->indices.text);
	job_description_add(record, &job);
	record_add_script(record, &self->pins.script);
	if (self->pins.recorded_code)
		json_object_set(record, "code", self->pins.recorded_code);
	else
		record_add_code(record, &self->code);
	return record;
}

void submission_record_write(const struct submission *self, const struct backend *backend)
{
	const struct array *array = &self->indices;

	if (!self->submitted.history)
		return;
	write_in_time(&(struct pending_write){
		self->submitted.history,
		.entry = { .key = self->key,
			   .time = (uint64_t)(1000 * self->submitted_at),
			   .scheduler =
				   equal(backend->client, "qsub") && !equal(backend->name, "slurm")
					   ? "pbs"
					   : backend->name,
			   .place = self->place ? self->place : "",
			   .id = self->job_id,
			   .name = self->name,
			   .task = array->text ? format("%u", array->count) : "",
			   .run = self->queue->direct ? RUN_DIRECT : "",
			   .phase = JOB_SUBMITTED },
		.contents = describe(self) });
}
