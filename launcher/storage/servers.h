/* Tells whether a path leads to a file server that is down, without ever waiting long for one. */
#pragma once

#include "runtime/host/mount_table.h"

/* Caches which mounts answer. Start with a zeroed struct, and zero it again to get fresh
 * answers. */
struct servers {
	bool is_read;
	struct mount_table mounts;
	struct words alive, dead;
};

/* Probes all the mounts of these paths at once, so that the waits do not add up. Symlinks in the
 * paths are not followed. */
void servers_probe(struct servers *servers, const struct words *paths);
/* Returns NULL if the path is safe to access, or else a clause that names the mount and its
 * server. */
const char *servers_outage(struct servers *servers, const char *path);
/* Like servers_outage, for the first of the paths whose server is down. Nothing is cached. */
const char *servers_first_outage(const struct words *paths);
