/*
 * What berth submit tells the berth run that it queues. It travels in the job's environment, so
 * that the job needs nothing from the history, which may be off or on a dead server.
 */
#pragma once

#include "runtime/base/exact_json.h"

#define SUBMISSION_VARIABLE "BERTH_SUBMISSION"
#define SCRIPT_VARIABLE "BERTH_SCRIPT"
/* Under PBS, the path of the batch script, which is queued again to resume the job. */
#define BATCH_SCRIPT_VARIABLE "BERTH_BATCH_SCRIPT"
#define NEXT_ATTEMPT_VARIABLE "BERTH_NEXT_ATTEMPT"

/* The kernel allows 128 KiB for one variable. This limit is for the encoded text. */
#define FROZEN_SCRIPT_MAX (120 * KIB)

struct frozen_script {
	const char *text; /* NULL if no script is frozen */
	const char *path; /* in the job, and relative if it is below the job's directory */
	size_t word;	  /* its position in the command */
};

/* The inputs that a job gets as they were at an earlier time. */
struct pins {
	struct words datasets; /* NAME=VERSION */
	struct frozen_script script;
	const char *snapshot;	/* the directory of a snapshot of the code, or NULL */
	struct words untracked; /* the directories to mount in it; each task finds them anew */
	json_t *recorded_code;	/* for a rerun's snapshot: what the record says of it */
};

struct submitted_job {
	const char *key;     /* the job's key in the history, or NULL if it was not submitted */
	const char *history; /* the history's directory, or NULL if it is off */
	unsigned resumes;    /* from --resume */
	const char *log;     /* berth appends the job's output to this; it may hold {index} */
	const char *batch_script;
	unsigned attempt; /* from 1 */
};

/* These return the values of SUBMISSION_VARIABLE and SCRIPT_VARIABLE, or NULL if none is needed. */
const char *submitted_job_encode(const struct submitted_job *job, const struct pins *pins);
const char *frozen_script_encode(const struct frozen_script *script);
/* Reads the variables and removes them, so that neither the job nor its own jobs inherit them. */
int submitted_job_take(struct submitted_job *job, struct pins *pins, struct error *err);
