/* Finds the datasets that were deleted or made unreadable while a job ran. */
#pragma once

#include "launcher/datasets/site_datasets.h"

struct dataset_watch {
	struct datasets datasets;
	bool are_named; /* by --dataset */
	double since;	/* Unix time */
};

/* Call this before the job. It locks the named versions, so that berth dataset retire sees the
 * job. */
struct dataset_watch dataset_watch_start(const struct datasets *datasets, bool are_named);
/* Returns an error message for each dataset that changed. The job itself may not have failed,
 * because a deleted directory looks empty to it. A server that does not answer is skipped, and
 * berth-mount reports the failures of packs. */
struct words dataset_watch_finish(const struct dataset_watch *watch);
