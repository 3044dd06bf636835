/* Finds host paths that a job names but cannot see, and suggests a --bind for each. */
#pragma once

#include "launcher/storage/servers.h"
#include "runtime/plan/plan.h"

struct unseen_paths {
	const struct plan *plan;
	struct servers *servers;
	struct words binds;	 /* the host path that each hint suggests binding */
	struct path_hints hints; /* limited to a few */
};

/* mention completes "which ..." in the hint. A path that does not exist may be an output file. */
void unseen_paths_consider(struct unseen_paths *self, const char *path, const char *mention);
bool unseen_paths_host_has(struct unseen_paths *self, const char *path);
/* Only the container can tell whether the image has such a path, so the container prints the
 * hints. */
struct path_hints unseen_paths_in_command(const struct words *command, const struct plan *plan,
					  struct servers *servers);
