/* Finds the files of the project that a job's command uses, directly or through other scripts. */
#pragma once

#include "runtime/plan/plan.h"

struct project_file {
	const char *path;   /* relative to the working directory, with links resolved */
	bool is_executed;   /* by the kernel, which requires an execute bit */
	bool is_shell_text; /* a shell reads it, as in source env.sh */
	bool is_from_windows;
};

struct job_scripts {
	struct LIST_OF(struct project_file) files;
	struct words problems; /* messages about scripts that no shell can read */
	struct words texts;    /* the text of each script, and then the command's words */
	size_t script_count;   /* how many of the texts are scripts */
};

/* The scripts are only read, so a file whose name is computed at run time is missed. workdir is on
 * the host. A script that is the command itself may be outside it. */
struct job_scripts job_scripts_find(const struct plan *plan, const char *workdir,
				    const struct words *command);
/* Whether a script or the command contains word as a whole word. */
bool job_scripts_mention(const struct job_scripts *scripts, const char *word);
