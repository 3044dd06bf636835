/* Reads the user's history, and finds the job that a word on the command line means. */
#pragma once

#include "launcher/history/past_job.h"
#include "launcher/request/context.h"

struct chosen_job {
	const char *history;
	struct past_job job;
	const char *index; /* the task that the word names, or NULL */
	const char *run;   /* berth's id of one step, if the word is that; or NULL */
};

/* Fails if the user has no history. */
const char *history_of(const struct context *context, struct error *err);

/* With is_for_cancel, a name means the one job of that name that is not over. */
int job_choose(const struct context *context, const char *word, bool is_for_cancel,
	       struct chosen_job *chosen, struct error *err);
/* Reads the job's records again, and asks its scheduler. */
int chosen_job_refresh(struct chosen_job *chosen, bool explains, struct error *err);

/* The task that was named, or else the one with the worst result. It may be NULL. */
const struct past_task *chosen_task(const struct chosen_job *chosen);
/* The record of that task's run. It may be NULL. */
const struct history_entry *chosen_run(const struct chosen_job *chosen);
/* The phase of the task that was named, or else of the whole job. */
enum job_phase chosen_phase(const struct chosen_job *chosen);
/* Reads the record that says what was asked for: the submission's, or else the run's. */
json_t *chosen_job_request(const struct chosen_job *chosen, struct error *err);
/* The indices that a submission's record asks for. Their text is NULL unless it is an array. */
struct array submitted_indices(const json_t *record);
/* The indices of the tasks that are over and did not complete. record may be NULL. */
struct indices chosen_failed_indices(const struct chosen_job *chosen, const json_t *record);
