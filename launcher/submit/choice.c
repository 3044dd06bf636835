#include "launcher/submit/choice.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "runtime/base/host_files.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 20

static const struct backend *const backends[] = { &slurm_backend, &openpbs_backend, &torque_backend,
						  &kubernetes_backend };

/* OpenPBS, Torque and Slurm each have a qsub. Slurm's is a script, and has no --version. */
static const struct backend *dialect_of(const char *qsub)
{
	const char *argv[] = { qsub, "--version", NULL };
	struct spawned child;
	struct error ignored;
	char head[4096];

	if (file_read_head(AT_FDCWD, qsub, head, sizeof head) < 0)
		return &openpbs_backend;
	if (strstr(head, "This file is part of Slurm"))
		return &slurm_qsub_backend;
	if (spawn_run((struct spawn){ argv, .seconds = TIMEOUT_SECONDS, .with_errors = true },
		      &child, &ignored) == 0 &&
	    strstr(child.answer.data, "Version: "))
		return &torque_backend;
	return &openpbs_backend;
}

static int detect(const struct backend **backend, const char **client, struct error *err)
{
	/* kubectl comes last wherever it is on PATH, since people have it for other clusters. */
	if (!(*client = find_on_path("sbatch qsub")) && !(*client = find_on_path("kubectl")))
		return fail(err, "none of sbatch, qsub and kubectl is on PATH; load the "
				 "scheduler's module, or use berth run to run the job here");
	*backend = equal(path_name(*client), "qsub")	 ? dialect_of(*client)
		   : equal(path_name(*client), "sbatch") ? &slurm_backend
							 : &kubernetes_backend;
	return 0;
}

int backend_choose(const char *name, const struct backend **backend, const char **client,
		   struct error *err)
{
	if (!name)
		return detect(backend, client, err);

	bool any_pbs = strcasecmp(name, "pbs") == 0;
	const char *wanted = any_pbs			      ? openpbs_backend.name
			     : strcasecmp(name, "kueue") == 0 ? kubernetes_backend.name
							      : name;

	array_each (candidate, backends) {
		if (strcasecmp(wanted, (*candidate)->name) != 0)
			continue;

		const char *path = find_on_path((*candidate)->client);

		*client = path ? path : (*candidate)->client;
		*backend = path && any_pbs ? dialect_of(path) : *candidate;
		return 0;
	}
	return fail(err, "the scheduler '%s' is none of slurm, pbs, openpbs, torque, kubernetes",
		    name);
}
