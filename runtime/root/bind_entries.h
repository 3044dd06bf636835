/* Shows one directory's entries in another by binding each entry, where an overlay is no option. */
#pragma once

#include "runtime/root/placement.h"

struct entry_binding {
	bool read_only;
	/*
	 * Merge directories that exist on both sides. Otherwise the target's directory hides the
	 * source's.
	 */
	bool merges;
	/* Nothing is bound at the paths of these placements. It may be NULL. */
	const struct placements *reserved;
	/* Receives a path whose source entry was skipped for either of those two reasons. */
	const char *hidden;
};

/*
 * Keeps the target's existing entries. path is the target's path in the job. Failure is in errno.
 */
int bind_entries(struct entry_binding *binding, int source, int target, const char *path);
