#include "launcher/tracking/job_choice.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "launcher/tracking/job_status.h"
#include "runtime/base/spelling.h"
#include "runtime/base/units.h"

enum { CANDIDATES_SHOWN = 5, NAMES_SUGGESTED = 200 };

const char *history_of(const struct context *context, struct error *err)
{
	if (!context->config.history)
		error_set(err,
			  "there is no history, as you have no home; set history in berth.json");
	return context->config.history;
}

static int read_jobs(const char *history, struct past_jobs *jobs, struct error *err)
{
	struct history_listing listing;

	if (history_list(history, &listing, err) < 0)
		return -1;
	*jobs = past_jobs_from(&listing.entries);
	return 0;
}

static bool has_run(const struct past_job *job, const char *word)
{
	list_each (entry, &job->entries)
		if (entry->phase != JOB_SUBMITTED && *word && equal(entry->run, word))
			return true;
	return false;
}

/* The steps of the user's own batch script may each have a name. Returns the last one's id. */
static const char *run_named(const struct past_job *job, const char *name)
{
	const char *run = NULL;

	list_each (entry, &job->entries)
		if (!job->submission && !job->is_array && *entry->run && equal(entry->name, name))
			run = entry->run;
	return run;
}

static bool has_id(const struct past_job *job, const char *word)
{
	bool is_pbs = equal(job->first->scheduler, "pbs") && !text_matches(word, "*[[][0-9]*");

	list_each (entry, &job->entries)
		if (*entry->id && (is_pbs ? equal(queue_short_id(entry->id), queue_short_id(word))
					  : equal(entry->id, word)))
			return true;
	return equal(job->first->key, word) || has_run(job, word);
}

static struct past_jobs matches_of(const struct past_jobs *jobs, const char *word)
{
	const char *name = entry_short_name(word);
	struct past_jobs found = { 0 };

	if (strcasecmp(word, "last") == 0 && jobs->count)
		list_add(&found, jobs->items[jobs->count - 1]);
	if (found.count)
		return found;
	list_each (job, jobs)
		if (has_id(job, word))
			list_add(&found, *job);
	if (found.count)
		return found;
	list_each (job, jobs)
		if (equal(job->first->name, name) || run_named(job, name))
			list_add(&found, *job);
	return found;
}

/* Splits Slurm's JOB_INDEX or PBS's JOB[INDEX]. Returns NULL if the word has neither form. */
static const char *split_index(const char *word, const char **index)
{
	const char *mark = strchr(word, '[') ? strchr(word, '[') : strrchr(word, '_');
	size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;

	if (!digits || mark[1 + digits] != (*mark == '[' ? ']' : 0))
		return NULL;
	*index = text_span(mark + 1, digits);
	return text_span(word, (size_t)(mark - word));
}

static int refuse_unknown(const struct context *context, const struct past_jobs *jobs,
			  const char *word, struct error *err)
{
	struct words names = { 0 };

	for (size_t i = jobs->count; i-- && names.count < NAMES_SUGGESTED;)
		list_add(&names, jobs->items[i].first->name);

	const char *nearest = text_nearest(word, &names);

	error_set(err, "the history in %s has no job %s", context->config.history, word);
	err->number = ENOENT;
	if (!context->config.keep_history)
		return fail_advice(err, "keep_history is false in berth.json");
	return nearest ? fail_advice(err, "did you mean %s?", nearest)
		       : fail_advice(err, "see berth job list");
}

static int refuse_ambiguous(const struct past_jobs *found, const char *word, struct error *err)
{
	struct words candidates = { 0 };

	for (size_t i = found->count; i-- && candidates.count < CANDIDATES_SHOWN;) {
		const struct past_job *job = &found->items[i];

		list_add(&candidates,
			 format("%s of %s", has_id(job, word) ? job->first->key : past_job_id(job),
				human_moment((time_t)(job->first->time / 1000), true).text));
	}
	return fail(err, "%s stands for %zu jobs; name one by its id%s: %s", word, found->count,
		    found->count > candidates.count ? ", such as the newest" : "",
		    text_join(&candidates, ", "));
}

static struct past_jobs only_unfinished(struct past_jobs jobs)
{
	const struct queue_answers answers = job_status_ask(&jobs, false);
	struct past_jobs unfinished = { 0 };

	job_status_apply(&answers, &jobs);
	list_each (job, &jobs)
		if (!job_phase_is_over(past_job_phase(job)))
			list_add(&unfinished, *job);
	return unfinished.count ? unfinished : (struct past_jobs){ &jobs.items[jobs.count - 1], 1 };
}

static int find_again(struct chosen_job *chosen, struct error *err)
{
	struct past_jobs jobs;

	if (read_jobs(chosen->history, &jobs, err) < 0)
		return -1;
	list_each (job, &jobs)
		if (equal(job->first->key, chosen->job.first->key))
			chosen->job = *job;
	return 0;
}

/* The records are read after the answer, or a job that ends between the two would seem lost. */
int chosen_job_refresh(struct chosen_job *chosen, bool explains, struct error *err)
{
	struct past_jobs one = { &chosen->job, 1 };
	const struct queue_answers answers = job_status_ask(&one, explains);

	if (find_again(chosen, err) < 0)
		return -1;
	job_status_apply(&answers, &one);
	return 0;
}

static int check_index(const struct chosen_job *chosen, struct error *err)
{
	const struct past_job *job = &chosen->job;
	struct error ignored;

	if (!chosen->index || past_job_find_task(job, chosen->index))
		return 0;

	const struct array array = submitted_indices(chosen_job_request(chosen, &ignored));

	if (array_position_of(&array, (unsigned)strtoul(chosen->index, NULL, 10)) < array.count)
		return 0;
	return fail(err, "job %s has no task %s; see berth job show %s", past_job_id(job),
		    chosen->index, past_job_id(job));
}

int job_choose(const struct context *context, const char *word, bool is_for_cancel,
	       struct chosen_job *chosen, struct error *err)
{
	struct past_jobs jobs;

	*chosen = (struct chosen_job){ .history = history_of(context, err) };
	if (!chosen->history || read_jobs(chosen->history, &jobs, err) < 0)
		return -1;

	struct past_jobs found = matches_of(&jobs, word);
	const char *whole = found.count ? NULL : split_index(word, &chosen->index);

	if (whole)
		found = matches_of(&jobs, whole);
	if (found.count > 1 && is_for_cancel)
		found = only_unfinished(found);
	if (found.count != 1)
		return found.count ? refuse_ambiguous(&found, whole ? whole : word, err)
				   : refuse_unknown(context, &jobs, word, err);
	chosen->job = found.items[0];
	chosen->run = has_run(&chosen->job, word) ? word
		      : *chosen->job.first->scheduler
			      ? run_named(&chosen->job, entry_short_name(word))
			      : NULL;
	return chosen_job_refresh(chosen, !is_for_cancel, err) < 0 ? -1 : check_index(chosen, err);
}

const struct past_task *chosen_task(const struct chosen_job *chosen)
{
	return chosen->index ? past_job_find_task(&chosen->job, chosen->index)
			     : past_job_worst_task(&chosen->job);
}

const struct history_entry *chosen_run(const struct chosen_job *chosen)
{
	const struct past_task *task = chosen_task(chosen);
	const struct history_entry *named = NULL;

	list_each (entry, &chosen->job.entries)
		if (chosen->run && equal(entry->run, chosen->run) &&
		    (!named || named->phase == JOB_STARTED))
			named = entry;
	return named ? named : task ? task->entry : NULL;
}

enum job_phase chosen_phase(const struct chosen_job *chosen)
{
	const struct past_task *task = chosen_task(chosen);

	if (chosen->run && job_phase_is_over(chosen_run(chosen)->phase))
		return chosen_run(chosen)->phase;
	return !chosen->index ? past_job_phase(&chosen->job)
	       : task	      ? task->phase
			      : chosen->job.unstarted_phase;
}

json_t *chosen_job_request(const struct chosen_job *chosen, struct error *err)
{
	const struct past_job *job = &chosen->job;
	const struct history_entry *run = chosen_run(chosen);

	return history_read(chosen->history, (run && !job->submission ? run : job->first)->file,
			    err);
}

struct array submitted_indices(const json_t *record)
{
	const char *text = json_text_at(record, "array");
	struct error ignored;
	struct array array;

	return text && array_parse(text, &array, &ignored) == 0 ? array : (struct array){ 0 };
}

struct indices chosen_failed_indices(const struct chosen_job *chosen, const json_t *record)
{
	const struct past_job *job = &chosen->job;
	const struct array all = submitted_indices(record);
	struct indices failed = { 0 };

	for (unsigned position = 0; position < all.count; position++) {
		unsigned index = array_index_at(&all, position);
		char text[16];

		snprintf(text, sizeof text, "%u", index);

		const struct past_task *task = past_job_find_task(job, text);

		if (job_phase_is_failure(task ? task->phase : job->unstarted_phase))
			list_add(&failed, index);
	}
	list_each (task, &job->tasks)
		if (!all.text && *task->index && job_phase_is_failure(task->phase))
			list_add(&failed, (unsigned)strtoul(task->index, NULL, 10));
	return failed;
}
