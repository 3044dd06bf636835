#include "launcher/schedulers/allocation.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* 0 if it is unset; to Slurm 0 means "no limit" too. */
static int read_number(const char *name, unsigned *number, struct error *err)
{
	const char *text = getenv(name);

	*number = 0;
	if (!text || !*text || equal(text, "0") || parse_count(text, number, err) == 0)
		return 0;
	error_prepend(err, "Slurm's %s", name);
	return fail_advice(err, "do not set it by hand");
}

static int read_cpus(struct allocation *allocation, struct error *err)
{
	unsigned per_task, on_node;

	if (read_number("SLURM_CPUS_PER_TASK", &per_task, err) < 0 ||
	    read_number("SLURM_CPUS_ON_NODE", &on_node, err) < 0)
		return -1;

	const char *tasks = getenv("SLURM_NTASKS");
	/* A batch script with several tasks stands for all of them, as when it calls mpirun. */
	bool is_one_task = allocation->local_rank >= 0 || !tasks || equal(tasks, "1");

	if (per_task && (is_one_task || !on_node))
		allocation->cpus = (struct limit){ per_task, "Slurm's --cpus-per-task" };
	else if (on_node)
		allocation->cpus = (struct limit){ on_node, "Slurm's allocation" };
	return 0;
}

static int read_memory(struct allocation *allocation, struct error *err)
{
	static const struct {
		const char *variable, *times, *origin;
	} rows[] = {
		{ "SLURM_MEM_PER_NODE", NULL, "Slurm's --mem" },
		{ "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE", "Slurm's --mem-per-cpu" },
		{ "SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE", "Slurm's --mem-per-gpu" },
	};
	struct limit *memory = &allocation->memory_bytes;
	struct rlimit resident;

	array_each (row, rows) {
		unsigned mebibytes, factor = 1;

		if (read_number(row->variable, &mebibytes, err) < 0 ||
		    (row->times && read_number(row->times, &factor, err) < 0))
			return -1;
		if (!factor && row == &rows[1])
			factor = (unsigned)allocation->cpus.value;
		if (mebibytes && memory->value == 0)
			*memory = (struct limit){ (double)mebibytes * (factor ? factor : 1) * MIB,
						  row->origin };
	}
	/* The variables may be missing, or stale in a step. Slurm keeps this right. */
	if (getrlimit(RLIMIT_RSS, &resident) == 0 && resident.rlim_cur != RLIM_INFINITY &&
	    (double)resident.rlim_cur != memory->value)
		*memory = (struct limit){ (double)resident.rlim_cur, "Slurm's --mem" };
	return 0;
}

int slurm_read_allocation(struct allocation *allocation, struct error *err)
{
	const char *temporary = getenv("SLURM_TMPDIR");
	unsigned rank;

	if (!getenv("SLURM_JOB_ID"))
		return 0;
	if (read_number("SLURM_LOCALID", &rank, err) < 0)
		return -1;
	*allocation = (struct allocation){ .scheduler = "slurm",
					   .local_rank = getenv("SLURM_STEP_ID") ? (int)rank : -1,
					   .temporary = temporary ? temporary : getenv("TMPDIR"),
					   .more_memory = "ask Slurm for more with --mem" };
	return read_cpus(allocation, err) < 0 ? -1 : read_memory(allocation, err);
}
