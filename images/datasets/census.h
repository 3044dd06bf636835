/* Holds a source's entries to what a dataset may contain, counts them, and writes the manifest. */
#pragma once

#include "images/datasets/last_version.h"

struct census {
	int source;
	bool is_directory;
	FILE *manifest;
	/* Either may be NULL: a version whose other files are added, and one of which most must
	 * stay. */
	const struct dataset_version *base, *guarded;

	uint64_t files, bytes; /* links count as files */
	struct ledger paths;   /* directories too */

	uint64_t expected_files, expected_bytes; /* by the survey */
	const struct receiver *keeper;
	struct ledger recorded; /* base's manifest */
};

/* Before anything is written: looks through a directory for what will be refused, and for its size.
 */
int census_survey(struct census *census, struct error *err);
/* Hands all entries to keeper, which has to fill in each file's sum. A parent comes before its
 * children. */
int census_take(struct census *census, const struct receiver *keeper, const char *activity,
		struct error *err);
