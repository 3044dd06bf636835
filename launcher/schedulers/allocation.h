/* What the scheduler has given this job. A reader for each scheduler fills one in. */
#pragma once

#include "runtime/limits/cgroup.h"
#include "runtime/plan/plan.h"

/* The resources on this node. Each entry is NAME=COUNT, with the scheduler's name. */
struct resources {
	struct words of_job;
	struct words of_step; /* what this step of the job has asked for by name */
	struct words of_node; /* all that the scheduler manages here, if it reports that */
};

/* A reader must set scheduler, more_memory and more_time. It leaves zero what it cannot know. */
struct allocation {
	const char *scheduler; /* slurm, pbs or kubernetes; NULL outside one */
	const char *job_id;
	const char *array_index; /* or NULL */
	const char *array_id;	 /* the same for all tasks of the array; or NULL */
	const char *temporary;	 /* the scheduler's directory for temporary files, or NULL */

	struct limit memory_bytes, cpus, seconds, deadline;
	/* Without these flags, a limit is for all the step's ranks on this node together. */
	bool memory_may_be_per_rank, cpus_are_per_rank;
	const char *more_memory, *more_time; /* advice on how to ask the scheduler for more */
	struct cgroup cgroup; /* the memory cgroup; read only where there is a limit */

	const char *rank;	/* across all nodes; NULL unless srun or mpirun started berth */
	unsigned tasks_on_node; /* how many a batch script may start; 0 if unknown or in a task */
	bool has_peers;		/* the step has other ranks, on any node */
	struct step step;
	struct words mpi_directories; /* srun or mpirun shares these with its ranks */

	const char *cache; /* for the scheduler's answers; if NULL, it is not asked */
	/* Updates seconds and deadline from an answer no older than age_seconds. It is NULL if the
	 * scheduler cannot be asked. */
	void (*ask_times)(struct allocation *, double age_seconds);
	/* NULL where the scheduler cannot be asked. */
	struct resources (*ask_resources)(const struct allocation *);
};

/* The callback of a struct deadline_source. context is the allocation. */
double allocation_ask_deadline(void *context);
/* Replaces {rank} and {index} in pattern by the task's rank and the array's index, or by 0. */
const char *allocation_task_path(const struct allocation *allocation, const char *pattern);
/* Returns the longest leading part of the path that contains neither {rank} nor {index}. */
const char *allocation_common_path(const char *pattern);
