/* What the scheduler has given this job. A reader for each scheduler fills one in. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan.h"

struct allocation {
	const char *scheduler; /* NULL outside one */
	struct limit memory_bytes, cpus;
	int local_rank;		 /* among the step's tasks on this node; -1 outside a step */
	const char *temporary;	 /* its directory for the job's temporary files, or NULL */
	const char *more_memory; /* how to ask it for more */
};

/* Leaves the allocation as it is outside a Slurm job. */
int slurm_read_allocation(struct allocation *allocation, struct error *err);
