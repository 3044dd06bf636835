/* Locks one dataset of a catalog for changes, and makes them visible to jobs and the host. */
#pragma once

#include <sys/stat.h>

#include "images/index/catalog.h"

struct catalog_lock {
	const char *root, *name;
	/* The status of the datasets root. Whoever may write there may write to the catalog. */
	struct stat owner;
	int root_fd, catalog, directory, lock_fd;
	struct dataset_versions versions;
};

#define CATALOG_LOCK_NONE                                                                          \
	((struct catalog_lock){ .root_fd = -1, .catalog = -1, .directory = -1, .lock_fd = -1 })

/* Fails at once if another process holds the lock. Sets the umask to 0. */
int catalog_lock_acquire(const char *root, const char *name, struct catalog_lock *lock,
			 struct error *err);
/* Also removes the dataset's directory if it holds no version and no staging directory. */
void catalog_lock_release(struct catalog_lock *lock);

/* Gives a directory the group and mode of the datasets root. Failure is in errno. */
int catalog_share_directory(const struct catalog_lock *lock, int directory);
/* Rereads the versions, and updates the index and the link ROOT/NAME. It is safe to repeat. */
int catalog_refresh(struct catalog_lock *lock, struct error *err);
