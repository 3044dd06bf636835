/* Groups the history's records into jobs and their tasks. It reads no file. */
#pragma once

#include "launcher/history/store.h"

struct past_task {
	const char *index; /* empty unless the job is an array */
	/* Of the last attempt's records, the one that says most about its result. It is NULL for a
	 * task that only the scheduler knows. */
	const struct history_entry *entry;
	enum job_phase phase;
	unsigned status;
	const char *remark; /* what the scheduler adds; or NULL */
};

struct past_job {
	struct history_entries entries;
	const struct history_entry *submission; /* NULL unless berth submit queued the job */
	const struct history_entry *first;	/* the submission, or else the earliest record */
	const struct history_entry *newest;
	struct LIST_OF(struct past_task) tasks; /* those that have started */
	uint64_t task_count;			/* with those that have not */
	bool is_array;
	struct words
		cancelled; /* the tasks that berth job cancel named; empty text stands for all */

	/* Without the scheduler's word, these say only what the records do. */
	enum job_phase unstarted_phase; /* of the tasks that have no record */
	const char *remark;		/* why it waits, or why its state is not known */
};

struct past_jobs LIST_OF(struct past_job);

/* The oldest job comes first. */
struct past_jobs past_jobs_from(const struct history_entries *entries);

/* The id to show and to type: the scheduler's, or else berth's. */
const char *past_job_id(const struct past_job *job);
/* counts has an item for each phase. */
void past_job_count(const struct past_job *job, uint64_t *counts);
/* The phase of the whole job: unfinished if any task is, and otherwise the worst. */
enum job_phase past_job_phase(const struct past_job *job);
/* Whether the records leave open that the job is still queued or running. */
bool past_job_may_be_alive(const struct past_job *job);
struct past_task *past_job_find_task(const struct past_job *job, const char *index);
void past_job_add_task(struct past_job *job, struct past_task task);
bool past_job_was_cancelled(const struct past_job *job, const char *index);
/* The first task with the job's worst result, or NULL if none has started. */
const struct past_task *past_job_worst_task(const struct past_job *job);
