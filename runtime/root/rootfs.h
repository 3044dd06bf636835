/* Builds the job's root and makes it the root of the calling process. */
#pragma once

#include <limits.h>

#include "runtime/plan/outcome.h"
#include "runtime/root/image_server.h"
#include "runtime/state/scratch.h"

/* These fields mean the same as in struct outcome. They hold no pointer, so they can be shared. */
struct rootfs_report {
	enum refusal refusal;
	bool overlay_refused;
	char covered[PATH_MAX];
};

/* Call this in the job's new namespaces. It fills in the report even if it fails. */
int rootfs_enter(const struct plan *plan, const struct scratch *scratch,
		 struct image_server *server, struct rootfs_report *report, struct error *err);
