/* Joins the history's jobs with what their schedulers, or this node, know of them now. */
#pragma once

#include "launcher/history/past_job.h"
#include "launcher/tracking/queue.h"

struct queue_answer {
	const struct queue *queue;
	const char *place;
	struct words ids;	/* those that were asked for */
	struct queue_rows rows; /* sorted by id */
	const char *failure;	/* or NULL */
};

struct queue_answers {
	struct queue_answer *items;
	size_t count;
	struct words running_here; /* the ids that berth ps shows */
};

/* Returns NULL for a job that ran under no scheduler, or under one that does not know its id. */
const struct queue *queue_of(const struct past_job *job);
/* Under PBS a later attempt is a job of its own, with the id that is in the task's record. */
bool task_has_moved(const struct past_job *job, const struct past_task *task);
/* The ids by which the scheduler knows the job and those attempts. */
struct words scheduler_ids_of(const struct past_job *job);

/* Calls each scheduler once. With explains, it also asks why a job waits or has failed. */
struct queue_answers job_status_ask(const struct past_jobs *jobs, bool explains);
/* Afterwards no task is only submitted or started: it is queued, running, over or unknown. */
void job_status_apply(const struct queue_answers *answers, struct past_jobs *jobs);
