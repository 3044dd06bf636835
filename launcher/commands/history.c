/* berth job list, show, logs and cancel. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "launcher/commands/commands.h"
#include "launcher/history/job_description.h"
#include "launcher/history/pruning.h"
#include "launcher/jobs/running.h"
#include "launcher/tracking/job_details.h"
#include "launcher/tracking/job_logs.h"
#include "launcher/tracking/job_status.h"
#include "launcher/tracking/job_summary.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/table.h"
#include "runtime/base/units.h"

/* The list comes from the records' names. Only the newest are opened, to find damage. */
enum { NEWEST_LISTED = 20, RECORDS_CHECKED = 100 };

static bool may_change(const struct past_jobs *jobs)
{
	list_each (job, jobs)
		if (past_job_may_be_alive(job))
			return true;
	return false;
}

/* The records are read again after the answer, or a job that ends meanwhile would seem lost. */
static int read_all(const struct config *config, struct past_jobs *jobs, struct words *foreign,
		    struct error *err)
{
	struct history_listing listing;

	if (history_list(config->history, &listing, err) < 0)
		return -1;
	*jobs = history_prune(config->history, config->history_limit, &listing);
	*foreign = listing.foreign;

	const struct queue_answers answers = job_status_ask(jobs, false);
	uint64_t newest = jobs->count ? jobs->items[jobs->count - 1].first->time : 0;

	if (may_change(jobs) && history_has_changed(config->history, &listing)) {
		if (history_list(config->history, &listing, err) < 0)
			return -1;
		*jobs = past_jobs_from(&listing.entries);
		/* The scheduler was not asked about a job that has come since. */
		while (jobs->count && jobs->items[jobs->count - 1].first->time > newest)
			jobs->count--;
	}
	job_status_apply(&answers, jobs);
	list_each (answer, &answers)
		if (answer->failure)
			say_error("%s; so the state of its unfinished jobs is unknown",
				  answer->failure);
	return 0;
}

static struct past_jobs select_listed(const struct past_jobs *jobs,
				      const struct history_options *asked, size_t *left_out)
{
	struct past_jobs matching = { 0 }, listed = { 0 };

	list_each (job, jobs) {
		double active_at = (double)job->newest->time / 1000 + (double)job->newest->seconds;
		enum job_phase phase = past_job_phase(job);

		if ((active_at >= asked->since || phase == JOB_RUNNING || phase == JOB_QUEUED) &&
		    (!asked->only_failed || job_has_failure(job)))
			list_add(&matching, *job);
	}
	list_each (job, &matching)
		if (asked->all || asked->since > 0 ||
		    (size_t)(job - matching.items) + NEWEST_LISTED >= matching.count ||
		    past_job_phase(job) == JOB_RUNNING || past_job_phase(job) == JOB_QUEUED)
			list_add(&listed, *job);
	*left_out = matching.count - listed.count;
	return listed;
}

static bool is_damaged(const char *history, const struct past_job *job)
{
	const struct past_task *worst = past_job_worst_task(job);
	const struct history_entry *entries[] = { job->first, worst ? worst->entry : NULL };
	struct error err;

	/* The record of a start disappears when the job ends. */
	array_each (entry, entries)
		if (*entry && (entry == entries || *entry != job->first) &&
		    !history_read(history, (*entry)->file, &err) && err.number != ENOENT)
			return true;
	return false;
}

static void add_row(struct table *table, const struct past_job *job, bool damaged)
{
	enum job_phase phase = past_job_phase(job);
	uint64_t seconds = job_summary_seconds(job);

	table_add(table, past_job_id(job), job->first->name,
		  human_moment((time_t)(job->first->time / 1000), true).text,
		  job->tasks.count && (seconds || phase != JOB_LOST)
			  ? human_duration((double)seconds).text
			  : NULL,
		  format("%s%s%s", job_summary_state(job), damaged ? "; its record is damaged" : "",
			 phase == JOB_QUEUED && job_summary_remark(job)
				 ? format(": %s", job_summary_remark(job))
				 : ""));
}

int command_job_list(const struct command_line *line, struct error *err)
{
	json_t *array = json_permanent(json_array());
	bool json = line->options.common.json;
	struct table table = { 0 };
	struct context context;
	struct past_jobs jobs;
	struct words foreign;
	size_t left_out;

	if (context_load(NULL, &context, err) < 0 || !history_of(&context, err) ||
	    read_all(&context.config, &jobs, &foreign, err) < 0)
		return -1;
	jobs = select_listed(&jobs, &line->options.history, &left_out);
	table_add(&table, "JOB", "NAME", "SINCE", "TIME", "STATE");
	list_each (job, &jobs) {
		bool damaged = (size_t)(job - jobs.items) + RECORDS_CHECKED >= jobs.count &&
			       is_damaged(context.config.history, job);
		json_t *summary = json ? job_summary_to_json(job) : NULL;

		if (!json)
			add_row(&table, job, damaged);
		json_object_set_new(summary, "damaged", json_boolean(damaged));
		json_array_append_new(array, summary);
	}
	if (json)
		json_print(array);
	else
		table_print(&table);
	fflush(stdout);
	if (foreign.count)
		say_error("%s in %s could not be listed, being damaged or from a newer berth: %s",
			  human_count(foreign.count, "record").text, context.config.history,
			  text_some_of(&foreign));
	if (left_out)
		say("the history has %s; --all and --since list them",
		    human_count(left_out, "older job").text);
	if (!context.config.keep_history)
		say("new jobs are not recorded, as keep_history is false in berth.json");
	return 0;
}

static int choose(const struct command_line *line, struct chosen_job *chosen, struct error *err)
{
	struct context context;

	return context_load(NULL, &context, err) < 0
		       ? -1
		       : job_choose(&context,
				    line->operands.count ? line->operands.items[0] : "last", false,
				    chosen, err);
}

int command_job_show(const struct command_line *line, struct error *err)
{
	struct chosen_job chosen;

	return choose(line, &chosen, err) < 0
		       ? -1
		       : job_details_print(&chosen, line->options.common.json, err);
}

int command_job_logs(const struct command_line *line, struct error *err)
{
	struct chosen_job chosen;

	return choose(line, &chosen, err) < 0
		       ? -1
		       : job_logs_print(&chosen, line->options.history.follow, err);
}

static int cancel_here(const struct past_job *job, struct error *err)
{
	const struct words ids = words_of(job->first->run);
	struct job_states states;

	if (*job->first->scheduler)
		return fail(err, "berth did not submit it; delete its pod or its Job with kubectl");
	if (!equal(job->first->place, history_node_name()))
		return fail(err, "it runs on %s, under no scheduler; run berth stop %s there",
			    job->first->place, job->first->run);
	return jobs_find_all(&ids, &states, err) < 0 ? -1 : jobs_stop(&states, -1, err);
}

static int cancel_in_queue(const struct chosen_job *chosen, struct error *err)
{
	const struct past_job *job = &chosen->job;
	const struct queue *queue = queue_of(job);
	const struct past_task *task = chosen->index ? chosen_task(chosen) : NULL;
	const struct words ids = scheduler_ids_of(job);

	if (task && task_has_moved(job, task))
		return queue->cancel(job->first->place, task->entry->id, NULL, err);
	for (size_t i = 0; i < (chosen->index ? 1 : ids.count); i++)
		if (queue->cancel(job->first->place, ids.items[i], chosen->index, err) < 0)
			return -1;
	return 0;
}

/* A job that never starts leaves no record, so this one says what became of it. */
static void record_cancellation(const struct chosen_job *chosen)
{
	struct history_entry entry = *chosen->job.first;
	struct error ignored;

	entry.time = (uint64_t)(1000 * clock_unix());
	entry.phase = JOB_CANCELLED;
	entry.task = chosen->index ? chosen->index : "";
	entry.run = "";
	entry.seconds = entry.status = 0;
	history_write(chosen->history, &entry, json_permanent(json_object()), &ignored);
}

static int cancel(const struct chosen_job *chosen, struct error *err)
{
	const struct past_job *job = &chosen->job;
	const char *snapshot = job_description_of(chosen_job_request(chosen, err)).snapshot;

	if (job_phase_is_over(chosen_phase(chosen))) {
		say("job %s is over already: %s", past_job_id(job), job_summary_state(job));
		return 0;
	}
	if ((queue_of(job) ? cancel_in_queue(chosen, err) : cancel_here(job, err)) < 0)
		return fail_within(err, "cancel job %s", past_job_id(job));
	record_cancellation(chosen);
	if (snapshot && job->submission && !chosen->index)
		say("its snapshot stays, in %s; remove that once the job has ended", snapshot);
	return 0;
}

int command_job_cancel(const struct command_line *line, struct error *err)
{
	struct LIST_OF(struct chosen_job) all = { 0 };
	struct chosen_job chosen;
	struct context context;

	if (context_load(NULL, &context, err) < 0)
		return -1;
	/* All are looked up first, so that a mistyped word cancels nothing. */
	list_each (word, &line->operands) {
		if (job_choose(&context, *word, true, &chosen, err) < 0)
			return line->operands.count > 1 ? fail_within(err, "none was cancelled")
							: -1;
		list_add(&all, chosen);
	}
	list_each (each, &all)
		if (cancel(each, err) < 0)
			return -1;
	return 0;
}
