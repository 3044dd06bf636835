/* Finds where each of the plan's mounts really goes, once the image's links are followed. */
#pragma once

#include "runtime/base/file.h"
#include "runtime/plan/plan.h"

struct placement {
	const struct mount *mount;
	const char *path; /* with the image's links resolved */
	bool nested;	  /* the path is inside another mount, and not in the image */
};

/* Parents come first. */
struct placements LIST_OF(struct placement);

int placements_find(const struct mounts *mounts, int image, struct placements *placements,
		    struct error *err);

/* Returns the contents of a MOUNT_FILE. */
struct bytes mount_contents(const struct mount *mount, int image);
bool mount_is_real(const struct mount *mount);
