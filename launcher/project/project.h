/* The user's project: the working directory, the command, and the scripts that it runs. */
#pragma once

#include "launcher/project/job_scripts.h"
#include "runtime/base/error.h"

struct project {
	const char *workdir; /* on the host, with links resolved */
	bool is_mounted;     /* a build's jobs do not see the working directory */
	struct words command;
	struct job_scripts scripts; /* empty until project_read_scripts has been called */
};

/* Resolves the value of --workdir, which may be NULL. Returns NULL on failure. */
const char *project_find_workdir(const char *typed, struct error *err);
/* Reads the scripts only once, as that costs requests to the file server. The plan must have its
 * mounts. */
const struct job_scripts *project_read_scripts(struct project *project, const struct plan *plan);
