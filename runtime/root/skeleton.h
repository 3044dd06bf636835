/*
 * The small tmpfs that lies over the image: mount points, links, and berth's /etc files. With
 * these out of the overlay's upper layer, that holds only what the job wrote.
 */
#pragma once

#include "runtime/root/placement.h"

int skeleton_build(const struct plan *plan, const struct placements *placements, int image,
		   int skeleton, struct error *err);

/* Where overlayfs is refused: binds all that the skeleton lacks into it, from the image. */
int skeleton_graft_image(int image, int skeleton, struct error *err);
