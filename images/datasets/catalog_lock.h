/*
 * Locks one dataset of a catalog for changes, and makes the changes visible to jobs and the host.
 */
#pragma once

#include <sys/stat.h>

#include "images/index/catalog.h"

struct custody {
	const char *root, *name;
	/*
	 * The status of the datasets root. Whoever may write to the root may write to the catalog.
	 */
	struct stat owner;
	int root_fd, catalog, directory, lock;
	struct dataset_versions versions;
};

#define CUSTODY_NONE ((struct custody){ .root_fd = -1, .catalog = -1, .directory = -1, .lock = -1 })

/* Fails at once if another process holds the lock. Sets the umask to 0. */
int custody_take(const char *root, const char *name, struct custody *custody, struct error *err);
/* Also removes the dataset's directory if it holds no version and no staging directory. */
void custody_end(struct custody *custody);

/* Gives a directory the group and mode of the datasets root. Failure is in errno. */
int custody_share(const struct custody *custody, int directory);
/* Rereads the versions, and updates the index and the link ROOT/NAME. It is safe to repeat. */
int custody_settle(struct custody *custody, struct error *err);
