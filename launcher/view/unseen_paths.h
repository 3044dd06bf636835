/* Paths of the host's that a job names but cannot see, and the --bind for each. */
#pragma once

#include "launcher/storage/servers.h"
#include "runtime/plan/plan.h"

struct unseen_paths {
	const struct plan *plan;
	struct servers *servers;
	struct words binds;	 /* the host's path for each of hints */
	struct path_hints hints; /* only a few */
};

/* mention completes "which ...". A path that does not exist yet may be an output. */
void unseen_paths_consider(struct unseen_paths *self, const char *path, const char *mention);
bool unseen_paths_host_has(struct unseen_paths *self, const char *path);
/* Only the container can tell whether the image has such a path, so it prints these hints. */
struct path_hints unseen_paths_in_command(const struct words *command, const struct plan *plan,
					  struct servers *servers);
