/* Builds the job's root and makes it the root of the calling process. */
#pragma once

#include <limits.h>

#include "runtime/plan/outcome.h"
#include "runtime/root/image_server.h"
#include "runtime/root/overlay_files.h"
#include "runtime/state/scratch.h"

/* These fields mean the same as in struct outcome. They hold no pointer, so they can be shared. */
struct rootfs_report {
	enum refusal refusal;
	bool overlay_refused;
	char covered[PATH_MAX];
};

/* What the supervisor has prepared for the root, outside the namespaces. */
struct rootfs_parts {
	struct image_server *server;
	const struct overlay_servers *overlay_servers;
	int sandbox_list; /* see sandbox.h */
};

/* Call this in the job's new namespaces. It fills in the report even if it fails. */
int rootfs_enter(const struct plan *plan, const struct scratch *scratch, struct rootfs_parts parts,
		 struct rootfs_report *report, struct error *err);
