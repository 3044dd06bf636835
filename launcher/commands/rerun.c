/* berth job rerun runs a recorded job again, and berth job export hands one to a colleague. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/commands/commands.h"
#include "launcher/project/project.h"
#include "launcher/submit/choice.h"
#include "launcher/tracking/exported_job.h"
#include "launcher/tracking/job_choice.h"
#include "launcher/tracking/job_summary.h"
#include "launcher/tracking/restoration.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

struct rerun {
	const struct command_line *asked;
	struct context context;
	json_t *record;
	bool is_exported, is_queued;
	struct words implied; /* options that follow from the record, and that it does not list */
	struct array tasks;   /* its text is NULL unless only some of an array's tasks are run */
	struct restoration restored;
};

static bool is_overridden(const char *option, const struct submit_options *asked)
{
	const char *dataset = after(option, "--dataset=");

	list_each (other, &asked->job.datasets)
		if (dataset && equal(text_before(dataset, "@"), text_before(*other, "@")))
			return true;
	return (after(option, "--keep=") && asked->job.results.no_keep) ||
	       (equal(option, "--no-keep") && asked->job.results.keep);
}

/* Of two values for one option the later counts, so the user's come last. */
static int parse_line(const struct rerun *self, const struct syntax *syntax, const char *tasks,
		      struct command_line *line, struct error *err)
{
	const struct job_description job = job_description_of(self->record);
	const struct options known = options_of(syntax);
	struct words options = { 0 }, words = { 0 };

	words_append(&options, &self->implied);
	list_each (option, &job.options)
		words_add(&options,
			  is_overridden(*option, &self->asked->options.submit) ? NULL : *option);
	options_write(&self->asked->typed, ONLY_IN_RERUN, &options);
	if (tasks)
		list_add(&options,
			 format(syntax == &run_syntax ? "--env=BERTH_ARRAY_INDEX=%s" : "--array=%s",
				tasks));
	list_each (option, &options)
		if (!after(*option, "--chdir=") &&
		    (syntax != &run_syntax || option_find(&known, text_before(*option, "="))))
			list_add(&words, *option);
	words_add(&words, "--", self->restored.image ? self->restored.image : job.image, "--");
	words_append(&words, &job.command);
	return options_parse(syntax, (char *const *)words.items, line, err);
}

/* The user's own batch script asked for the resources, and only the report tells of them. */
static void imply_resources(struct rerun *self)
{
	static const struct {
		const char *limit, *option, *unit;
		uint64_t divisor;
	} rows[] = { { "memory_bytes", "memory", "K", KIB },
		     { "cpus", "cpus", "", 1 },
		     { "time_seconds", "time", "s", 1 } };
	const json_t *report = json_object_get(self->record, "report"), *device;
	unsigned gpus = 0;
	size_t index;

	array_each (row, rows) {
		uint64_t value = json_count_at(
			json_object_get(json_object_get(report, "limits"), row->limit), "value");

		if (value >= row->divisor)
			list_add(&self->implied,
				 format("--%s=%ju%s", row->option,
					(uintmax_t)(value / row->divisor), row->unit));
	}
	json_array_foreach (json_object_get(report, "devices"), index, device)
		gpus += json_text_at(device, "kind") && strstr(json_text_at(device, "kind"), "gpu");
	words_add(&self->implied, gpus ? format("--gpus=%u", gpus) : NULL);
	list_add(&self->restored.caveats,
		 format("no submission of berth's is recorded, so only this one berth run is "
			"queued, and "
			"of the "
			"scheduler's options only these are known: %s",
			self->implied.count ? text_join(&self->implied, " ") : "none"));
}

static int choose_failed_tasks(struct rerun *self, const struct chosen_job *chosen,
			       struct error *err)
{
	const struct past_job *job = &chosen->job;
	const struct array all = submitted_indices(self->record);
	const struct indices failed = chosen_failed_indices(chosen, self->record);

	if (past_job_phase(job) == JOB_UNKNOWN)
		return fail(err, "it is not known which tasks have failed: %s; try again later",
			    job_summary_remark(job));
	if (!job_has_failure(job))
		return fail(
			err,
			"nothing of it has failed: %s; leave out --failed to run all of it again",
			job_summary_state(job));
	return failed.count ? array_parse(format("%s%s", array_text_of(&failed),
						 all.at_once ? format("%%%u", all.at_once) : ""),
					  &self->tasks, err)
			    : 0;
}

static int check_is_one_run(const struct chosen_job *chosen, struct error *err)
{
	const struct history_entry *run = chosen_run(chosen);

	if (chosen->job.submission || chosen->run || !run)
		return 0;
	if (chosen->job.is_array && !chosen->index) {
		const struct indices failed = chosen_failed_indices(chosen, NULL);

		return fail(
			err,
			"it is an array of your own batch script, whose tasks may differ; submit "
			"that script again%s%s, or name one task as JOB_INDEX",
			failed.count ? " with the indices " : "", array_text_of(&failed));
	}
	list_each (entry, &chosen->job.entries)
		if (*entry->run && !equal(entry->run, run->run) && entry->attempt == run->attempt &&
		    (!chosen->index || equal(entry->task, chosen->index)))
			return fail(
				err,
				"your own batch script ran berth more than once in it; submit that "
				"script again, or name one run by an id from berth job show, such "
				"as %s",
				run->run);
	return 0;
}

static void note_changed_code(struct rerun *self, const struct chosen_job *chosen)
{
	const struct history_entry *run = chosen_run(chosen);
	struct error ignored;
	const char *changed =
		run ? json_exact_at(history_read(chosen->history, run->file, &ignored),
				    "changed_code")
		    : NULL;

	if (changed)
		list_add(&self->restored.caveats, format("the job ran after changes to %s, which "
							 "are not recorded; this run has "
							 "the code as it was submitted",
							 changed));
}

static int take_from_history(struct rerun *self, const struct chosen_job *chosen, struct error *err)
{
	const struct submit_options *asked = &self->asked->options.submit;

	if (check_is_one_run(chosen, err) < 0 || !(self->record = chosen_job_request(chosen, err)))
		return -1;

	const char *directory = job_description_of(self->record).directory;
	const struct history_entry *run = chosen_run(chosen);
	const char *index = chosen->index		       ? chosen->index
			    : chosen->run && run && *run->task ? run->task
							       : NULL;

	if (chosen->job.submission && !asked->rerun.current_code)
		note_changed_code(self, chosen);
	self->is_queued = *chosen->job.first->scheduler;
	if (self->is_queued && !chosen->job.submission && !asked->rerun.runs_here)
		imply_resources(self);
	if (index ? array_parse(index, &self->tasks, err) < 0
		  : asked->rerun.only_failed && choose_failed_tasks(self, chosen, err) < 0)
		return -1;
	if (asked->job.start_directory || (directory && chdir(directory) == 0))
		return 0;
	error_set_errno(err, "enter its directory, %s",
			directory ? directory : "which is not recorded");
	return fail_advice(err, "name another with --chdir");
}

/* A job's default name is that of its script, so a file is tried only if no job has the name. */
static int find_record(struct rerun *self, const char *word, struct error *err)
{
	const struct submit_options *asked = &self->asked->options.submit;
	const char *path = path_absolute(word);
	struct chosen_job chosen;

	if (context_load(asked->job.start_directory, &self->context, err) < 0)
		return -1;
	if (!strchr(word, '/') && job_choose(&self->context, word, false, &chosen, err) == 0)
		return take_from_history(self, &chosen, err);
	if (!strchr(word, '/') && ((err->number != ENOENT && self->context.config.history) ||
				   !file_exists(AT_FDCWD, path)))
		return -1;
	if (asked->rerun.only_failed)
		return fail(err, "an exported job has no results; choose its tasks with --array");
	if (!(self->record = exported_job_read(path, err)))
		return -1;
	self->is_exported = true;
	self->is_queued = equal(
		job_description_of(self->record).verb ? job_description_of(self->record).verb : "",
		"submit");
	return 0;
}

static bool asks_for_queue(const struct command_line *asked)
{
	const struct options of_run = options_of(&run_syntax);

	list_each (typed, &asked->typed)
		if (!(typed->option->flags & ONLY_IN_RERUN) &&
		    !equal(typed->option->name, "wait") &&
		    !option_find(&of_run, format("--%s", typed->option->name)))
			return true;
	return false;
}

static int restore(struct rerun *self, struct command_line *line, struct error *err)
{
	const struct rerun_options *asked = &self->asked->options.submit.rerun;
	struct restoration *restored = &self->restored;
	const char *workdir;

	if (restoration_check(self->record, err) < 0)
		return -1;
	restored->image = asked->image ? asked->image
				       : restoration_image(self->record, &self->context.config,
							   &restored->caveats, err);
	if (!restored->image || parse_line(self, &rerun_syntax, self->tasks.text, line, err) < 0)
		return -1;

	const struct job_options *options = &line->options.submit.job;
	const char *recorded = self->is_exported ||
					       self->asked->options.submit.job.start_directory ||
					       self->asked->options.submit.job.mounts.workdir
				       ? NULL
				       : job_description_of(self->record).workdir;

	if (!(workdir = project_find_workdir(recorded ? recorded : options->mounts.workdir, err)) ||
	    (!asked->current_code && restoration_code(self->record, workdir, restored, err) < 0))
		return -1;
	restoration_inputs(self->record, options, restored);
	return 0;
}

static int run_here(struct rerun *self, const struct command_line *whole, struct error *err)
{
	const struct array *array = &whole->options.submit.queue.array;
	struct restoration *restored = &self->restored;
	struct command_line line;

	if (array->count > 1)
		return fail(err, "--here runs one task of an array; name it as JOB_INDEX");
	if (parse_line(self, &run_syntax,
		       array->text ? format("%u", array_index_at(array, 0)) : NULL, &line, err) < 0)
		return -1;
	if (code_source_is_given(&restored->source) && !line.options.run.job.dry_run) {
		const char *workdir =
			project_find_workdir(line.options.run.job.mounts.workdir, err);
		const struct code present = git_read_code(workdir ? workdir : "/");
		const struct snapshot_request wanted = {
			workdir,	  entry_new_key(),	  &present,
			restored->source, &restored->pins.script, .endings = 1
		};

		if (!workdir || !(restored->pins.snapshot = snapshot_create(&wanted, err)))
			return -1;
	}
	return run_with_pins(&line, &restored->pins, err);
}

static int queue_tasks(const struct rerun *self, const char *tasks, struct error *err)
{
	struct command_line line;

	return parse_line(self, &submit_syntax, tasks, &line, err) < 0
		       ? -1
		       : submit_with_pins(&line, &self->restored.pins, &self->restored.source, err);
}

/* An array of OpenPBS is one range, so there each range of failed tasks is a job of its own. */
static int queue_again(const struct rerun *self, const struct queue_options *queue,
		       struct error *err)
{
	const struct backend *backend;
	const char *client;
	int worst = 0;

	if (self->tasks.text && queue->direct &&
	    array_index_at(&self->tasks, self->tasks.count - 1) >= self->tasks.count)
		return fail(
			err,
			"with --direct an array's indices have to start at 0 and have no gaps, so "
			"%s cannot run alone; run all of the job again",
			self->tasks.text);
	if (backend_choose(queue->scheduler ? queue->scheduler : self->context.config.scheduler,
			   &backend, &client, err) < 0)
		return fail_advice(err, "--here runs the job on this node");
	if (backend != &openpbs_backend || self->tasks.ranges.count < 2)
		return queue_tasks(self, self->tasks.text, err);
	list_each (range, &self->tasks.ranges) {
		int status = queue_tasks(self, format("%u-%u", range->first, range->last), err);

		if (status < 0)
			return -1;
		worst = MAX(worst, status);
	}
	return worst;
}

int command_job_rerun(const struct command_line *asked, struct error *err)
{
	const struct rerun_options *options = &asked->options.submit.rerun;
	const char *word = asked->operands.items[0];
	struct rerun self = { .asked = asked };
	struct command_line line;

	if (find_record(&self, word, err) < 0 || restore(&self, &line, err) < 0)
		return fail_within(err, "rerun %s", word);
	if (self.is_exported &&
	    exported_job_confirm(&line, self.record, &self.context, options->is_confirmed, err) < 0)
		return -1;
	list_each (caveat, &self.restored.caveats)
		say("%s", *caveat);
	if (self.restored.source.commit)
		say("the code has changed since, so the job runs on a copy of commit %.12s, with "
		    "the "
		    "uncommitted changes of then",
		    self.restored.source.commit);
	return !options->runs_here && (self.is_queued || asks_for_queue(asked))
		       ? queue_again(&self, &line.options.submit.queue, err)
		       : run_here(&self, &line, err);
}

int command_job_export(const struct command_line *line, struct error *err)
{
	const char *word = line->operands.items[0];
	struct chosen_job chosen;
	struct context context;
	const json_t *record;

	if (context_load(NULL, &context, err) < 0 ||
	    job_choose(&context, word, false, &chosen, err) < 0)
		return -1;
	return check_is_one_run(&chosen, err) < 0 || !(record = chosen_job_request(&chosen, err)) ||
			       exported_job_write(record, chosen.job.submission, &context.config,
						  line->operands.items[1], err) < 0
		       ? fail_within(err, "export job %s", word)
		       : 0;
}
