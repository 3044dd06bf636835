#include "launcher/planning/inner_mpirun.h"

#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define ORIGIN origin_of(ORIGIN_FEATURE, "berth, for the image's own mpirun")
#define NO_SCHEDULERS "^slurm,tm,pbs"

static const struct {
	const char *name, *value; /* a NULL value stands for the number of slots */
} defaults[] = {
	/* Open MPI 4 and 5 */
	{ "OMPI_MCA_plm", NO_SCHEDULERS },
	{ "OMPI_MCA_ras", NO_SCHEDULERS },
	{ "OMPI_MCA_orte_set_default_slots", NULL },
	{ "PRTE_MCA_plm", NO_SCHEDULERS },
	{ "PRTE_MCA_ras", NO_SCHEDULERS },
	{ "PRTE_MCA_prte_set_default_slots", NULL },
	/* MPICH and MVAPICH */
	{ "HYDRA_RMK", "user" },
	{ "HYDRA_LAUNCHER", "fork" },
};

/* A job that was given the host's munge socket is meant to call srun, and is able to. */
static bool can_reach_slurm(const struct plan *plan)
{
	list_each (mount, &plan->mounts)
		if (mount->kind == MOUNT_BIND &&
		    text_matches(mount->target, "*/munge* /run /var/run /var"))
			return true;
	return false;
}

void plan_inner_mpirun(const struct allocation *allocation, struct plan *plan)
{
	unsigned slots = allocation->tasks_on_node > 1 ? allocation->tasks_on_node
						       : (unsigned)plan->limits.cpus.value;

	if (!allocation->job_id || !text_matches(allocation->scheduler, "slurm pbs") ||
	    can_reach_slurm(plan))
		return;
	array_each (row, defaults)
		if (row->value || slots)
			environment_default(&plan->environment, row->name,
					    row->value ? row->value : format("%u", slots), ORIGIN);
}
