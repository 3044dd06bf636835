/* Handles the files that a job wrote to its scratch: keeps the results, and names the rest. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/schedulers/allocation.h"
#include "runtime/plan/outcome.h"
#include "runtime/state/scratch.h"

enum { FILE_LIST_MAX = 10000 };

struct file_list {
	struct words paths; /* the first FILE_LIST_MAX, as the job saw them */
	size_t count;
	uint64_t bytes;
};

struct lost_files {
	const char *keep_directory; /* from --keep, or NULL */
	double keep_directory_time; /* at the start, by the clock of its file system */

	struct file_list all; /* kept or not, except small caches and files copied to the home */
	size_t kept_count;
	const char *kept_in;	  /* or NULL */
	const char *preserved_in; /* their place in the scratch if keeping failed; or NULL */
};

/* Creates the directory of --keep before the job, so that an unwritable path fails early. */
int lost_files_prepare(const char *keep_pattern, const struct allocation *allocation,
		       struct lost_files *lost, struct error *err);
/* If files cannot be kept, the job fails and its scratch is preserved. */
void lost_files_handle(const struct planned_job *job, struct scratch *scratch,
		       struct lost_files *lost, struct outcome *outcome);
