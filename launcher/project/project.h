/* The user's project: the working directory, the command, and the scripts that the command runs. */
#pragma once

#include "launcher/project/job_scripts.h"
#include "runtime/base/error.h"

struct project {
	const char *workdir; /* on the host, free of links */
	bool is_mounted;     /* a build's jobs do not see the working directory */
	struct words command;
	struct job_scripts scripts; /* empty until project_read_scripts has been called */
};

/* Resolves the value of --workdir, which may be NULL. Returns NULL on failure. */
const char *project_find_workdir(const char *typed, struct error *err);
/* Reading costs requests to the file server, so it is done only once. The plan needs its mounts. */
const struct job_scripts *project_read_scripts(struct project *project, const struct plan *plan);
