/* The right to change one name of a catalog, and showing the change to jobs and to the host. */
#pragma once

#include <sys/stat.h>

#include "images/index/catalog.h"

struct custody {
	const char *root, *name;
	struct stat owner; /* the root's: whoever may write there may write to the catalog */
	int root_fd, catalog, directory, lock;
	struct dataset_versions versions;
};

#define CUSTODY_NONE ((struct custody){ .root_fd = -1, .catalog = -1, .directory = -1, .lock = -1 })

/* Fails at once if another has it. Sets the umask to 0. */
int custody_take(const char *root, const char *name, struct custody *custody, struct error *err);
/* A name that has got no version and no draft leaves no trace. */
void custody_end(struct custody *custody);

/* Gives a directory the root's group and mode. Failure is in errno. */
int custody_share(const struct custody *custody, int directory);
/* Reads the versions again, and brings the index and ROOT/NAME up to date. It can be repeated. */
int custody_settle(struct custody *custody, struct error *err);
