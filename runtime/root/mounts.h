/*
 * Applies the plan's mounts to the new root. The current directory must be the job's scratch.
 *
 * A mount can keep the image's files visible in three ways. They form a lower layer of a scratch
 * directory, they are merged with the entries of a tmpfs or a read-only bind, or they take
 * precedence over the entries of a writable bind.
 */
#pragma once

#include "runtime/plan/outcome.h"
#include "runtime/root/placement.h"

struct mounting {
	const struct plan *plan;
	const struct placements *placements;
	int root, image;
	const char *packs;	/* where the image server is mounted */
	const char *inner_root; /* the source of a MOUNT_ROOT */

	enum refusal refusal;
	const char *hidden; /* a path at which a mount hides image files, or NULL */
	bool filled_home;   /* the scratch's home holds files that came from the image */
};

int mounts_apply(struct mounting *mounting, struct error *err);
