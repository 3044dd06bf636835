/* The overlay that a job's root is: the image, any overlays, the skeleton, and a layer to write to.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* lower is as for the option lowerdir. The current directory is the job's scratch. Failure is in
 * errno. */
int layers_mount(const struct plan *plan, const char *lower, const char *target);
/* Another overlay, whose upper and work directories are parts of the scratch. */
int layers_mount_throw_away(const char *lower, const char *upper, const char *work,
			    const char *target);

/* The same text for the plan's overlays and the image. served is where the packs are. NULL on
 * failure. */
const char *layers_of_image(const struct plan *plan, int image, const char *served,
			    struct error *err);
/* Those, and the changes so far, as one read-only root on target to look into. Returns its
 * descriptor. */
int layers_open_view(const struct plan *plan, const char *lower, const char *target);

/* For as long as this process lives: fails if another job writes to an overlay, or reads ours. */
int layers_lock(const struct plan *plan, struct error *err);
