/* What a job wrote where it would not last: berth keeps the results, and names the rest. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/schedulers/allocation.h"
#include "runtime/plan/outcome.h"
#include "runtime/state/scratch.h"

enum { FILE_LIST_MAX = 10000 };

struct file_list {
	struct words paths; /* as the job saw them: the first FILE_LIST_MAX */
	size_t count;
	uint64_t bytes;
};

struct lost_files {
	const char *keep_directory; /* that of --keep, or NULL */
	double keep_directory_time; /* at the start, by the clock of its file system */

	struct file_list all; /* kept or not, but for small caches and what reached the home */
	size_t kept_count;
	const char *kept_in;	  /* or NULL */
	const char *preserved_in; /* in scratch, if they could not be kept; or NULL */
};

/* Before the job, lest it end in a path that cannot be written. */
int lost_files_prepare(const char *keep_pattern, const struct allocation *allocation,
		       struct lost_files *lost, struct error *err);
/* If files cannot be kept, the job fails and its scratch is preserved. */
void lost_files_handle(const struct planned_job *job, struct scratch *scratch,
		       struct lost_files *lost, struct outcome *outcome);
