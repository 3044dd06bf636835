/*
 * Keeps the image's files visible where berth mounts a directory of its own: in /tmp, the home and
 * /datasets. The current directory must be the job's scratch. Failures are reported in errno.
 */
#pragma once

#include "runtime/root/bind_entries.h"

/*
 * The image's directories for a mount: the mount's target and, for the home, the home of the
 * image's user.
 */
struct image_files {
	int directories[2]; /* the first directory takes precedence */
	size_t count;
	bool are_few; /* there are only a few small files, and no directory or program */
};

void image_files_find(const struct plan *plan, const struct placement *placement, int image,
		      struct image_files *files);
void image_files_add_users_home(struct image_files *files, const struct plan *plan, int image,
				const char *target);
void image_files_close(struct image_files *files);

/*
 * Mounts a directory of the scratch, with the image's files as a layer beneath the job's writes. If
 * overlayfs is refused, the files are read-only, and *hidden is set as in struct entry_binding.
 */
int image_files_mount_beneath(const struct image_files *files, const struct placements *placements,
			      const struct placement *placement, int root, const char **hidden);
