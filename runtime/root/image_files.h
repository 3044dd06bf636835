/*
 * Keeps the image's files in sight where berth mounts something of its own: in /tmp, the home and
 * /datasets. The current directory must be the job's scratch. Failures are in errno.
 */
#pragma once

#include "runtime/root/bind_entries.h"

/* What the image has for a mount: at its target and, for the home, in its own user's home. */
struct image_files {
	int directories[2]; /* the first wins */
	size_t count;
	bool are_few; /* and small, with no directory or program among them */
};

void image_files_find(const struct plan *plan, const struct placement *placement, int image,
		      struct image_files *files);
void image_files_add_users_home(struct image_files *files, const struct plan *plan, int image,
				const char *target);
void image_files_close(struct image_files *files);

/*
 * Mounts a part of the scratch, with the files beneath what the job writes. Where overlayfs is
 * refused they are read-only, and hidden is set as by a graft.
 */
int image_files_mount_beneath(const struct image_files *files, const struct placements *placements,
			      const struct placement *placement, int root, const char **hidden);
