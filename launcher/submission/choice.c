/* Finds the cluster's scheduler. */
#include "launcher/submission/submission.h"

#include <strings.h>

#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define PATIENCE_SECONDS 20

static const struct backend *const backends[] = { &slurm_backend, &openpbs_backend, &torque_backend,
						  &kubernetes_backend };

/* Three programs answer to qsub. Slurm's is a script, and has no --version. */
static const struct backend *dialect_of(const char *qsub)
{
	const char *argv[] = { qsub, "--version", NULL };
	struct spawned child;
	struct error ignored;
	char head[4096];

	if (file_peek(AT_FDCWD, qsub, head, sizeof head) < 0)
		return &openpbs_backend;
	if (strstr(head, "This file is part of Slurm"))
		return &wrapper_backend;
	if (spawn_run((struct spawn){ argv, .seconds = PATIENCE_SECONDS, .with_errors = true },
		      &child, &ignored) == 0 &&
	    strstr(child.answer.data, "Version: "))
		return &torque_backend;
	return &openpbs_backend;
}

int backend_choose(const char *name, const struct backend **backend, const char **client,
		   struct error *err)
{
	bool any_pbs = name && strcasecmp(name, "pbs") == 0;

	if (name && (strcasecmp(name, "kueue") == 0 || strcasecmp(name, "k8s") == 0))
		name = kubernetes_backend.name;
	array_each (candidate, backends) {
		const char *path = program_on_path((*candidate)->client);
		bool is_qsub = *candidate == &openpbs_backend;

		if (name ? strcasecmp(name, (*candidate)->name) != 0 && !(any_pbs && is_qsub)
			 : !path)
			continue;
		*client = path ? path : (*candidate)->client;
		*backend = path && is_qsub && (!name || any_pbs) ? dialect_of(path) : *candidate;
		return 0;
	}
	if (name)
		return fail(err,
			    "the scheduler '%s' is none of slurm, pbs, openpbs, torque, kubernetes",
			    name);
	return fail(err, "none of sbatch, qsub and kubectl is on PATH; load the scheduler's "
			 "module, or use berth run to run the job here");
}
