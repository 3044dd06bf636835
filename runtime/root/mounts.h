/*
 * Puts the plan's mounts on the new root. The current directory must be the job's scratch.
 *
 * Where a mount keeps the image's files in sight, those lie beneath a part of the scratch, beside
 * the entries of a tmpfs or a read-only bind, and before those of a writable bind.
 */
#pragma once

#include "runtime/plan/outcome.h"
#include "runtime/root/placement.h"

struct mounting {
	const struct plan *plan;
	const struct placements *placements;
	int root, image;
	const char *packs; /* where the image server is mounted */

	enum refusal refusal;
	const char *hidden; /* a path where a mount covers files of the image's; or NULL */
	bool filled_home;   /* so the scratch has files there that are not the job's */
};

int mounts_apply(struct mounting *mounting, struct error *err);
