/*
 * Finds the datasets that were deleted or closed while a job ran. To the job a deleted directory
 * looks empty, so no read of its fails. A pack's failures are berth-mount's to report.
 */
#pragma once

#include "launcher/datasets/site_datasets.h"

struct dataset_watch {
	struct datasets datasets;
	bool are_named; /* by --dataset */
	double since;	/* Unix time */
};

/* Before the job. It also locks the named versions, so that berth dataset retire can see the job.
 */
struct dataset_watch dataset_watch_start(const struct datasets *datasets, bool are_named);
/* After the job: an error message for each. It gives up on a server that does not answer. */
struct words dataset_watch_finish(const struct dataset_watch *watch);
