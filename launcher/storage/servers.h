/* Tells whether a path leads to a file server that is down, without ever waiting long for one. */
#pragma once

#include "runtime/host/mount_table.h"

/* Each mount is asked once. Start with a zeroed one, and again whenever answers may be old. */
struct servers {
	bool is_read;
	struct mount_table mounts;
	struct words alive, dead;
};

/* Asks all that the paths plainly lie on at once, so that their waits do not add up. */
void servers_ask(struct servers *servers, const struct words *paths);
/* NULL if the path is safe to look at. Otherwise a clause that names the mount and its server. */
const char *servers_outage(struct servers *servers, const char *path);
/* The same for the first of the paths that has such a server, by fresh answers. */
const char *servers_first_outage(const struct words *paths);
