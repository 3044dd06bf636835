/*
 * The skeleton is a small tmpfs layer above the image, with mount points, links and berth's /etc
 * files. It keeps those out of the overlay's upper layer, which then holds only what the job wrote.
 */
#pragma once

#include "runtime/root/placement.h"

int skeleton_build(const struct plan *plan, const struct placements *placements, int image,
		   int skeleton, struct error *err);

/* Binds into the skeleton every image entry that it lacks. Use this if overlayfs is refused. */
int skeleton_bind_image(int image, int skeleton, struct error *err);
