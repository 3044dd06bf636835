#include "launcher/history/recording.h"

#include <signal.h>
#include <sys/param.h>

#include "launcher/code/change_check.h"
#include "launcher/history/job_description.h"
#include "launcher/history/pruning.h"
#include "launcher/history/redaction.h"
#include "launcher/planning/pinned_code.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* A job that is neither submitted nor named is recorded from this age on. */
#define RECORDED_AGE_SECONDS 10
#define SAMPLE_SECONDS 1.0
#define SAMPLE_REST_FACTOR 500
/*
 * berth waits for the writer for this share of the config's stall_time. A scheduler kills the
 * writer once berth has exited, so there the share is larger.
 */
#define WAIT_SHARE 0.05
#define WAIT_SHARE_UNDER_SCHEDULER 0.25

enum { LOST_FILES_KEPT = 20, JOBS_BETWEEN_PRUNES = 64 };

struct final_write {
	const struct recording *recording;
	const struct recorded_ending *ending;
};

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static bool is_first_rank(const struct recording *self)
{
	const char *rank = self->job->context->allocation.rank;

	return !rank || equal(rank, "0");
}

static bool is_always_recorded(const struct request *request)
{
	return request->submitted.key || request->options.name;
}

static struct history_entry entry_of_start(const struct recording *self)
{
	const struct request *request = self->job->request;
	const struct allocation *allocation = &self->job->context->allocation;
	const char *scheduler = or_empty(allocation->scheduler),
		   *run = self->job->id ? self->job->id : entry_new_key();
	/* PBS names a task by the array's id with the index in it, and knows it by that id. */
	const char *id =
		or_empty(allocation->array_id && !equal(scheduler, "pbs") ? allocation->array_id
									  : allocation->job_id);
	const char *group = allocation->array_id ? allocation->array_id : *id ? id : run;

	return (struct history_entry){
		.key = request->submitted.key ? request->submitted.key
					      : entry_key_for(scheduler, group),
		.time = (uint64_t)(1000 * self->started_at_unix),
		.scheduler = scheduler,
		.place = *scheduler ? "" : history_node_name(),
		.id = id,
		.name = request->options.name ? request->options.name
					      : request_default_name(request),
		.task = or_empty(allocation->array_index),
		.attempt = MAX(request->submitted.attempt, 1),
		.run = run,
		.phase = JOB_STARTED,
	};
}

static json_t *describe_run(const struct recording *self)
{
	const struct planned_job *job = self->job;
	const struct request *request = job->request;
	const struct image_record *image = &job->image.record;
	const struct job_description description = {
		.verb = !request->typed	    ? "other"
			: request->is_shell ? "shell"
					    : "run",
		.directory = path_real("."),
		.workdir = job->project.workdir,
		.image = image->reference ? image->reference : request_image_for_display(request),
		.image_digest = image->digest,
		.image_stamp = image_stamp_at(image->reference, self->started_at_unix),
		.options = request->typed ? job_description_options(request->typed,
								    &job->datasets.versions)
					  : (struct words){ 0 },
		.command = request->command,
		.datasets = request->submitted.key ? (struct words){ 0 } : job->datasets.versions,
		.output = process_output_file(self->pid),
	};
	json_t *record = json_permanent(json_pack("{sb ss si si sf}", "complete", false, "node",
						  history_node_name(), "pid", self->pid, "attempt",
						  MAX(request->submitted.attempt, 1), "started_at",
						  self->started_at_unix));

	json_set_exact(record, "job_id", job->context->allocation.job_id);
	job_description_add(record, &description);
	if (request->typed && !request->submitted.key && job->plan.command.count) {
		const struct frozen_script script =
			request->pins.script.text ? request->pins.script
						  : frozen_script_read(request, &job->plan);

		record_add_script(record, &script);
	}
	return record;
}

/* Returns a message if the code is not what was submitted. */
static const char *add_code(const struct recording *self, json_t *record)
{
	const struct request *request = self->job->request;
	const char *workdir = self->job->project.workdir, *key = request->submitted.key;
	struct words changed = { 0 };
	struct error ignored;

	if (!workdir || request->pins.snapshot) {
		if (request->pins.recorded_code)
			json_object_set(record, "code", request->pins.recorded_code);
		return NULL;
	}
	if (key) {
		changed = change_check_run(
			workdir,
			history_read(self->history, history_side_file(key, "code"), &ignored));
	} else {
		const struct code code = git_read_code(workdir);

		record_add_code(record, &code);
		changed = files_changed_since(workdir, &code.files, self->started_at_unix);
	}
	if (!changed.count)
		return NULL;
	json_set_exact(record, "changed_code", text_some_of(&changed));
	return key ? format("the code has changed since the job was submitted: %s; to run a frozen "
			    "copy, submit with --snapshot",
			    text_some_of(&changed))
		   : NULL;
}

static const char *write_start(const void *context)
{
	const struct recording *self = context;
	struct history_entry entry = entry_of_start(self);
	json_t *record = describe_run(self);
	const char *message = add_code(self, record);
	struct error ignored;

	history_write(self->history, &entry, record, &ignored);
	return message;
}

static bool collect_writer(struct recording *self, double seconds)
{
	if (!background_wait(&self->writer, seconds))
		return false;
	if (self->writer.result)
		say_error("%s", self->writer.result);
	self->writer.result = NULL;
	return true;
}

static double watch_job(void *context)
{
	struct recording *self = context;
	double age = clock_now() - self->started_at, cpu_before = clock_thread_cpu();

	if (self->begun_at == 0 &&
	    (is_always_recorded(self->job->request) || age >= RECORDED_AGE_SECONDS)) {
		self->begun_at = clock_now();
		background_start(&self->writer, write_start, self);
		processes_add(self->helpers, self->writer.pid);
		return clock_now() + SAMPLE_SECONDS / 2;
	}
	collect_writer(self, 0);
	usage_series_add(&self->usage, age, usage_meter_read(&self->meter),
			 &self->job->devices.chosen);
	return clock_now() +
	       MAX(SAMPLE_SECONDS, SAMPLE_REST_FACTOR * (clock_thread_cpu() - cpu_before));
}

void recording_prepare(struct recording *self, const struct planned_job *job)
{
	const struct submitted_job *submitted = &job->request->submitted;
	const struct config *config = &job->context->config;

	*self = (struct recording){
		.job = job,
		.history = job->request->options.dry_run ? NULL
			   : submitted->key		 ? submitted->history
			   : config->keep_history	 ? config->history
							 : NULL,
		.pid = getpid(),
		.started_at = clock_now(),
		.started_at_unix = clock_unix(),
	};
}

struct periodic_task recording_task(struct recording *self, struct processes *helpers)
{
	if (!self->history || !is_first_rank(self))
		return (struct periodic_task){ 0 };
	self->helpers = helpers;
	return (struct periodic_task){
		watch_job, self,
		self->started_at + (is_always_recorded(self->job->request) ? 0 : SAMPLE_SECONDS)
	};
}

enum job_phase job_phase_of(const struct outcome *outcome)
{
	return outcome->ended_by == ENDED_BY_TIME     ? JOB_TIME_LIMIT
	       : outcome->ended_by == ENDED_BY_MEMORY ? JOB_MEMORY_LIMIT
	       : outcome->was_terminated	      ? JOB_STOPPED
	       : outcome->exit_status		      ? JOB_FAILED
						      : JOB_COMPLETED;
}

/* Of the ranks that fail, only the first leaves a record. */
static bool claim_failure(const struct recording *self, const struct history_entry *entry)
{
	const char *step = or_empty(self->job->context->allocation.step.name);
	const char *claim = record_hash_of(format("%s %u %s", entry->task, entry->attempt, step));
	auto_close int fd =
		open(path_join(self->history, history_side_file(entry->key, claim)), O_FRESH, 0600);

	return fd >= 0 || errno != EEXIST;
}

static void add_ending(const struct final_write *final, json_t *record)
{
	const struct recorded_ending *ending = final->ending;
	const struct words reasons = redact_words(&ending->reasons);
	json_t *lost = json_object_get(ending->report, "lost_files");
	const char *error = json_text_at(ending->report, "error");

	while (json_array_size(lost) > LOST_FILES_KEPT)
		json_array_remove(lost, json_array_size(lost) - 1);
	if (error)
		json_object_set_new(ending->report, "error", json_from_text(redact_text(error)));
	json_object_update_new(record, json_pack("{sb sf sO so so}", "complete", true, "ended_at",
						 clock_unix(), "report", ending->report, "reasons",
						 json_from_words(&reasons), "usage",
						 usage_series_to_json(&final->recording->usage)));
}

static const char *write_end(const void *context)
{
	const struct final_write *final = context;
	const struct recording *self = final->recording;
	const struct outcome *outcome = final->ending->outcome;
	const char *resumed_as = final->ending->resumed_as;
	struct history_entry entry = entry_of_start(self);
	struct error err;

	if (!is_first_rank(self) && !claim_failure(self, &entry))
		return NULL;

	const char *start = is_first_rank(self) ? entry_file_name(&entry) : NULL;
	json_t *record = start ? history_read(self->history, start, &err) : NULL;
	const char *message = NULL;

	if (!record) {
		record = describe_run(self);
		/* A very short job can end before its start is recorded. */
		message =
			is_first_rank(self) && self->begun_at == 0 ? add_code(self, record) : NULL;
	}
	add_ending(final, record);
	entry.id = resumed_as && equal(entry.scheduler, "pbs") ? resumed_as : entry.id;
	entry.phase = resumed_as ? JOB_RESUMED : job_phase_of(outcome);
	entry.status = (unsigned)outcome->exit_status;
	entry.seconds = (uint64_t)(outcome->wall_seconds + 0.5);
	if (history_write(self->history, &entry, record, &err) < 0)
		return format("the job is not in the history: %s; make room there, or set "
			      "keep_history to false",
			      err.text);
	if (start)
		unlink(path_join(self->history, start));
	return message;
}

static const char *prune(const void *context)
{
	const struct recording *self = context;
	struct history_listing listing;
	struct error ignored;

	if (history_list(self->history, &listing, &ignored) == 0)
		history_prune(self->history, self->job->context->config.history_limit, &listing);
	return NULL;
}

bool recording_is_due(const struct recording *self, const struct outcome *outcome)
{
	enum job_phase phase = job_phase_of(outcome);

	return self->history &&
	       (self->begun_at > 0 || is_always_recorded(self->job->request) ||
		outcome->wall_seconds >= RECORDED_AGE_SECONDS) &&
	       (is_first_rank(self) || phase == JOB_FAILED || phase == JOB_MEMORY_LIMIT);
}

void recording_finish(struct recording *self, const struct recorded_ending *ending)
{
	const struct final_write final = { self, ending };
	const struct context *context = self->job->context;
	double patience = MAX(context->config.stall_seconds, DEFAULT_STALL_SECONDS) *
			  (context->allocation.scheduler ? WAIT_SHARE_UNDER_SCHEDULER : WAIT_SHARE);

	/* A writer that has been stuck for long shows that waiting is of no use. */
	bool answers = collect_writer(self, self->begun_at + patience - clock_now());

	if (!answers)
		kill(self->writer.pid, SIGKILL);
	background_start(&self->writer, write_end, &final);
	if (!collect_writer(self, answers ? patience : SAMPLE_SECONDS))
		return;
	if (self->job->id && text_hash(self->job->id, 0) % JOBS_BETWEEN_PRUNES == 0) {
		background_start(&self->writer, prune, self);
		background_wait(&self->writer, SAMPLE_SECONDS);
	}
}
