/* Shows one directory's entries in another, by a bind of each, where an overlay will not do. */
#pragma once

#include "runtime/root/placement.h"

struct graft {
	bool read_only;
	bool merges; /* directories that both have; otherwise the target's stands alone */
	const struct placements *spared; /* nothing is put where one of these goes; or NULL */
	const char *hidden;		 /* set to a path whose source was left out for either */
};

/* What the target has already stays. path is the target's in the job. Failure is in errno. */
int graft_directory(struct graft *graft, int source, int target, const char *path);
