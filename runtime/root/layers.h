/*
 * Mounts the job's root as an overlay of the image, any overlays, the skeleton and an upper layer.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * lower has the syntax of the option lowerdir. The current directory must be the job's scratch.
 * Failures are reported in errno.
 */
int layers_mount(const struct plan *plan, const char *lower, const char *target);
/* Mounts a further overlay, whose upper and work directories are in the scratch. */
int layers_mount_temporary(const char *lower, const char *upper, const char *work,
			   const char *target);

/* Makes the layer that shows the plan's list of owners, if the scratch has attributes for them. */
int layers_add_owners(const struct plan *plan, int image, struct error *err);
/*
 * Returns the lowerdir value for the plan's overlays, the hot layers and the image, or NULL on
 * failure. served is the directory that holds the packs.
 */
const char *layers_of_image(const struct plan *plan, int image, const struct words *hot_layers,
			    const char *served, struct error *err);
/* Mounts the lower layers and the changes so far read-only on target, and returns a descriptor. */
int layers_open_view(const struct plan *plan, const char *lower, const char *target);

/*
 * Locks the overlays until this process ends. Fails if another job writes to one of the overlays,
 * or uses the one that this job writes to.
 */
int layers_lock(const struct plan *plan, struct error *err);
