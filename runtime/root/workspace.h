/*
 * A workspace is a directory that holds the changes of one or more jobs to a root until they are
 * saved. berth-image reads it too, so its entries are named in base/workspace_layout.h.
 */
#pragma once

#include "runtime/base/workspace_layout.h"
#include "runtime/root/placement.h"

/* Records the paths that berth itself has added to this job's root. */
int workspace_note_injected(const struct plan *plan, const struct placements *placements, int image,
			    struct error *err);
/* Records it if the job cannot see the image's owners, or cannot keep them with its changes. */
int workspace_note_owners(const struct plan *plan, int image, struct error *err);
/* Returns whether an overlay in the workspace would record all of a job's changes. */
bool workspace_suits_overlay(const struct plan *plan);
/* Replaces the overlay: mounts a full copy of the image and the skeleton on target. */
int workspace_mount_copy(const struct plan *plan, int image, int skeleton, const char *target,
			 struct error *err);
