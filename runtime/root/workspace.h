/*
 * A directory that holds the changes of one or more jobs to a root, until they are saved. It is
 * also what berth-image reads, so its parts are named in base.
 */
#pragma once

#include "runtime/base/workspace_layout.h"
#include "runtime/root/placement.h"

/* Notes what berth itself has put into this job's root. */
int workspace_note_injected(const struct plan *plan, const struct placements *placements, int image,
			    struct error *err);
/* Whether an overlay on it would record all that a job does. */
bool workspace_suits_overlay(const struct plan *plan);
/* In place of one: mounts a whole copy of the image, with the skeleton copied into it, on target.
 */
int workspace_mount_copy(const struct plan *plan, int image, int skeleton, const char *target,
			 struct error *err);
