/* Reads the rank that mpirun gave berth. Slurm's variables then describe mpirun's daemon. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/schedulers/allocation.h"
#include "launcher/schedulers/readers.h"
#include "runtime/base/text.h"

static const char *or_empty(const char *name)
{
	return getenv(name) ? getenv(name) : "";
}

static const char *open_mpi_step(void)
{
	return format("ompi %s %s %s", or_empty("PMIX_NAMESPACE"),
		      or_empty("OMPI_MCA_ess_base_jobid"), or_empty("PMIX_SERVER_TMPDIR"));
}

/* No variable names the step. But one proxy creates the PMI sockets of all the node's ranks, so its
 * pid identifies the step. */
static const char *hydra_step(void)
{
	struct ucred proxy = { .pid = getppid() };
	socklen_t size = sizeof proxy;

	if (getenv_filled("PMI_FD"))
		getsockopt((int)strtol(or_empty("PMI_FD"), NULL, 10), SOL_SOCKET, SO_PEERCRED,
			   &proxy, &size);
	return format("hydra %d", proxy.pid);
}

static const struct launcher {
	const char *ranks_here, *rank_here, *ranks, *rank;
	const char *(*name_step)(void);
} launchers[] = {
	{ "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE",
	  "OMPI_COMM_WORLD_RANK", open_mpi_step },
	/* MPICH, MVAPICH and Intel MPI */
	{ "MPI_LOCALNRANKS", "MPI_LOCALRANKID", "PMI_SIZE", "PMI_RANK", hydra_step },
};

static const char *const directory_variables[] = { "OMPI_MCA_orte_top_session_dir",
						   "PMIX_SERVER_TMPDIR" };

int mpi_read(struct allocation *allocation, struct error *err)
{
	array_each (name, directory_variables)
		words_add(&allocation->mpi_directories, getenv_filled(*name));
	array_each (launcher, launchers) {
		unsigned ranks_here, ranks, rank;

		if (!getenv_filled(launcher->ranks_here))
			continue;
		if (read_number(launcher->ranks_here, &ranks_here, err) < 0 ||
		    read_number(launcher->ranks, &ranks, err) < 0 ||
		    read_number(launcher->rank, &rank, err) < 0)
			return -1;
		allocation->rank = format("%u", rank);
		allocation->has_peers = ranks > 1 || ranks_here > 1;
		return read_step(launcher->name_step(), launcher->rank_here, ranks_here,
				 &allocation->step, err);
	}
	return 0;
}
