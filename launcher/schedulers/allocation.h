/* What the scheduler has given this job. A reader for each scheduler fills one in. */
#pragma once

#include "runtime/limits/cgroup.h"
#include "runtime/plan/plan.h"

/* On this node, each as NAME=COUNT in the scheduler's names. */
struct resources {
	struct words of_job;
	struct words of_step; /* those that this step of the job has asked for by name */
	struct words of_node; /* all that the scheduler counts here, if it tells */
};

struct allocation {
	const char *scheduler; /* slurm, pbs or kubernetes; NULL outside one */
	const char *job_id;
	const char *array_index; /* or NULL */
	const char *array_id;	 /* the same for all its tasks; or NULL */
	const char *temporary;	 /* its directory for the job's temporary files, or NULL */

	struct limit memory_bytes, cpus, seconds, deadline;
	bool memory_may_be_per_rank, cpus_are_per_rank;
	const char *more_memory, *more_time; /* how to ask it for more */
	struct cgroup cgroup;		     /* of memory; read only where there is a limit */

	const char
		*rank; /* among all nodes' tasks; NULL unless a launcher of tasks started berth */
	unsigned tasks_on_node; /* that a batch script may start; 0 if unknown, and in a task */
	bool has_peers;		/* on any node */
	struct step step;
	struct words mpi_directories; /* which the launcher shares with its tasks */

	const char *cache; /* where the scheduler's answers are remembered; NULL: it is not asked */
	/* Updates seconds and deadline, by an answer no older than this; NULL if none can be had.
	 */
	void (*ask_times)(struct allocation *, double age_seconds);
	/* NULL where the scheduler cannot be asked. */
	struct resources (*ask_resources)(const struct allocation *);
};

/* For a struct deadline_source, whose context is the allocation. */
double allocation_ask_deadline(void *context);
/* {rank} and {index} in pattern become the task's rank and the array's index, or 0. */
const char *allocation_task_path(const struct allocation *allocation, const char *pattern);
/* The directory above the first part that has one of those; or pattern, if none has. */
const char *allocation_common_path(const char *pattern);
