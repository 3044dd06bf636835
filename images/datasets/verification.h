/* Compares a published version of a dataset, or a copy of it, with the version's manifest. */
#pragma once

#include <pthread.h>

#include "images/datasets/path_table.h"
#include "images/index/catalog.h"
#include "images/squashfs/reader.h"

enum fault { CHANGED, MISSING, ADDED, UNREADABLE, FAULTS };
extern const char *const fault_names[FAULTS];

struct verification {
	struct entry_sink sink;	     /* takes the entries, from any thread */
	struct words faults[FAULTS]; /* the paths that have each fault */

	const struct dataset_version *version;
	struct path_table recorded;
	struct layers slices;
	pthread_mutex_t lock;
	/* Directories that cannot be listed. Their files are not reported as missing. */
	struct words unlistable;
};

/* Reads the manifest. Call verification_free() even after a failure. */
int verification_begin(struct verification *self, const struct dataset_version *version,
		       struct error *err);
/* These pass all entries to the sink. A file that differs is a fault, and not a failure. */
int verification_read_directory(struct verification *self, int directory, struct error *err);
int verification_read_pack(struct verification *self, struct squashfs *pack, struct error *err);
/* Adds the files that the sink did not get, and sorts the faults. */
int verification_finish(struct verification *self, struct error *err);
/* Finishes, and fails with ERROR_DAMAGED if there is any fault. */
int verification_require_intact(struct verification *self, struct error *err);
void verification_free(struct verification *self);
