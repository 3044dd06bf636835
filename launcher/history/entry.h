/*
 * The name of a record's file holds all that berth job list shows, so that one listing of the
 * directory serves any number of jobs, also on NFS. berth-job(1) has the format.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/memory.h"

enum { HISTORY_VERSION = 1, KEY_LENGTH = 12 };

enum job_phase {
	/* A record can say these. */
	JOB_SUBMITTED,
	JOB_STARTED,
	JOB_COMPLETED,
	JOB_FAILED,
	JOB_TIME_LIMIT,
	JOB_MEMORY_LIMIT,
	JOB_STOPPED, /* it was told to end, as by scancel or a preemption */
	JOB_RESUMED, /* this attempt has ended, and the next is queued */
	JOB_CANCELLED,
	/* These come from asking whether the job still exists. */
	JOB_QUEUED,
	JOB_RUNNING,
	JOB_LOST, /* it is gone, and left no record of its end */
	JOB_UNKNOWN,
	JOB_PHASES
};

/* A text that does not apply is empty. */
struct history_entry {
	const char *file;      /* the name that it was read from */
	const char *key;       /* the same for all records of a job */
	uint64_t time;	       /* of the submission or the start, in Unix milliseconds */
	const char *scheduler; /* slurm, pbs or kubernetes */
	const char *place;     /* the cluster or namespace; without a scheduler, the node */
	const char *id;	       /* the scheduler's; for an array, that of the whole array */
	const char *name;
	const char *task; /* the array index; in a submission, the number of tasks */
	unsigned attempt;
	const char *run; /* the id that berth ps shows; in a submission, RUN_DIRECT or empty */
	enum job_phase phase;
	unsigned status;
	uint64_t seconds, kibibytes;
};

/* The pod of such a job has no berth, so only Kubernetes knows how it ended. */
#define RUN_DIRECT "direct"

struct history_entries LIST_OF(struct history_entry);

const char *job_phase_name(enum job_phase phase);
bool job_phase_is_over(enum job_phase phase);
/* Whether the job is over, and did not succeed. */
bool job_phase_is_failure(enum job_phase phase);

const char *entry_file_name(const struct history_entry *entry);
/* Returns false unless this is the name of a record of this version. */
bool entry_parse(const char *file, struct history_entry *entry);
/* Returns a job's name as an entry holds it, which may be shortened. */
const char *entry_short_name(const char *name);
/* Returns a key for a job that berth did not submit, from the scheduler's id. */
const char *entry_key_for(const char *scheduler, const char *id);
const char *entry_new_key(void);
const char *history_node_name(void);
