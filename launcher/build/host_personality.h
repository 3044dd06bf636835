/*
 * The rules for a script that runs with the host's programs, such as %setup. It sees them
 * read-only, and can write only to the image, which is at HOST_JOB_ROOT, and to a /tmp of its own.
 */
#pragma once

#include "launcher/planning/personality.h"

struct host_settings {
	struct mounts mounts;	    /* the build's own, which include /tmp */
	struct words directories;   /* further ones of the host, to be read */
	bool root_has_devices;	    /* the image gets /dev, for the scripts of its packages */
	struct words *mount_points; /* gets those that the job will make in its /tmp */
};

/* The personality borrows the settings. */
struct personality host_personality(const struct host_settings *settings);
/* Removes the mount points, which a later script would take for empty files or directories. */
void host_settings_clean_up(const struct host_settings *settings);
