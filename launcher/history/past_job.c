#include "launcher/history/past_job.h"

#include <sys/param.h>

#include "runtime/base/text.h"

/* What says most about a job comes first. */
static const enum job_phase by_weight[] = {
	JOB_RUNNING,   JOB_STARTED,	 JOB_QUEUED,	JOB_SUBMITTED,	JOB_RESUMED,
	JOB_UNKNOWN,   JOB_MEMORY_LIMIT, JOB_FAILED,	JOB_TIME_LIMIT, JOB_LOST,
	JOB_CANCELLED, JOB_STOPPED,	 JOB_COMPLETED,
};

static bool outweighs(enum job_phase phase, enum job_phase other)
{
	array_each (each, by_weight)
		if (*each == phase || *each == other)
			return *each != other;
	return false;
}

/* The record of a start is removed after that of the end is written, which a crash can prevent. */
static bool is_superseded(const struct history_entry *entry, const struct history_entries *all)
{
	const struct history_entry *end = all->items + all->count;

	for (const struct history_entry *other = MAX(entry - 1, all->items);
	     other < end && other <= entry + 1; other++)
		if (entry->phase == JOB_STARTED && other->phase != JOB_STARTED &&
		    equal(other->run, entry->run))
			return true;
	return false;
}

static bool is_of_a_run(const struct history_entry *entry)
{
	return entry->phase != JOB_SUBMITTED && entry->phase != JOB_CANCELLED;
}

/* One attempt has several records if its script has several steps, or if a rank has failed. */
static void add_run(struct past_job *job, const struct history_entry *entry)
{
	struct past_task *last = job->tasks.count ? &job->tasks.items[job->tasks.count - 1] : NULL;
	const struct past_task task = { entry->task, entry, entry->phase, .status = entry->status };

	if (!last || !equal(last->index, entry->task)) {
		list_add(&job->tasks, task);
		return;
	}

	const struct history_entry *known = last->entry;
	/* A pod that replaces a preempted one has another name, but not another attempt. */
	bool is_new_pod = equal(entry->scheduler, "kubernetes") && !equal(entry->id, known->id);

	if (entry->attempt > known->attempt || is_new_pod ||
	    (entry->attempt == known->attempt && !outweighs(known->phase, entry->phase)))
		*last = task;
}

static struct past_job job_from(struct history_entries entries)
{
	struct past_job job = { entries, .first = entries.items, .newest = entries.items };

	list_each (entry, &entries) {
		job.submission = entry->phase == JOB_SUBMITTED ? entry : job.submission;
		words_add(&job.cancelled, entry->phase == JOB_CANCELLED ? entry->task : NULL);
		job.first = entry->time < job.first->time ? entry : job.first;
		job.newest = entry->time > job.newest->time ? entry : job.newest;
		job.is_array |= *entry->task && entry->phase != JOB_CANCELLED;
		if (is_of_a_run(entry) && !is_superseded(entry, &entries))
			add_run(&job, entry);
	}
	job.first = job.submission ? job.submission : job.first;
	job.task_count = MAX(job.submission ? strtoull(job.submission->task, NULL, 10) : 0,
			     MAX(job.tasks.count, 1));
	job.unstarted_phase = JOB_SUBMITTED;
	return job;
}

static int by_time(const void *a, const void *b)
{
	uint64_t left = ((const struct past_job *)a)->first->time,
		 right = ((const struct past_job *)b)->first->time;

	return (left > right) - (left < right);
}

struct past_jobs past_jobs_from(const struct history_entries *entries)
{
	struct past_jobs jobs = { 0 };

	for (size_t first = 0, end = 0; first < entries->count; first = end) {
		while (end < entries->count &&
		       equal(entries->items[end].key, entries->items[first].key))
			end++;
		list_add(&jobs,
			 job_from((struct history_entries){ entries->items + first, end - first }));
	}
	if (jobs.count)
		qsort(jobs.items, jobs.count, sizeof *jobs.items, by_time);
	return jobs;
}

const char *past_job_id(const struct past_job *job)
{
	return *job->first->id ? job->first->id : job->first->run;
}

void past_job_count(const struct past_job *job, uint64_t *counts)
{
	memset(counts, 0, JOB_PHASES * sizeof *counts);
	list_each (task, &job->tasks)
		counts[task->phase]++;
	counts[job->unstarted_phase] += job->task_count - MIN(job->tasks.count, job->task_count);
}

enum job_phase past_job_phase(const struct past_job *job)
{
	uint64_t counts[JOB_PHASES];

	past_job_count(job, counts);
	array_each (phase, by_weight)
		if (counts[*phase])
			return *phase;
	return JOB_UNKNOWN;
}

bool past_job_may_be_alive(const struct past_job *job)
{
	return !job_phase_is_over(past_job_phase(job));
}

static int by_index(const void *a, const void *b)
{
	return strverscmp(((const struct past_task *)a)->index,
			  ((const struct past_task *)b)->index);
}

struct past_task *past_job_find_task(const struct past_job *job, const char *index)
{
	const struct past_task key = { .index = index };

	return job->tasks.count
		       ? bsearch(&key, job->tasks.items, job->tasks.count, sizeof key, by_index)
		       : NULL;
}

void past_job_add_task(struct past_job *job, struct past_task task)
{
	list_add(&job->tasks, task);

	struct past_task *place = job->tasks.items + job->tasks.count - 1;

	for (; place > job->tasks.items && by_index(place - 1, &task) > 0; place--)
		*place = place[-1];
	*place = task;
	job->task_count = MAX(job->task_count, job->tasks.count);
	job->is_array |= *task.index;
}

bool past_job_was_cancelled(const struct past_job *job, const char *index)
{
	return words_contain(&job->cancelled, "") || words_contain(&job->cancelled, index);
}

const struct past_task *past_job_worst_task(const struct past_job *job)
{
	const struct past_task *worst = NULL;

	list_each (task, &job->tasks) {
		bool failed = job_phase_is_failure(task->phase);

		if (!worst || (failed != job_phase_is_failure(worst->phase)
				       ? failed
				       : outweighs(task->phase, worst->phase)))
			worst = task;
	}
	return worst;
}
