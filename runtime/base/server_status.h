/* berth-mount reports its status to every rank through this file in the job's scratch. */
#pragma once

#include <sys/types.h>

#define MOUNT_HELPER "libexec/berth/berth-mount"
#define SERVER_STATUS_NAME "server-status"
#define PROFILE_SAVING_SECONDS 1.0

/* berth-mount holds an fcntl lock on the file for as long as it lives. */
struct server_status {
	/* Set by the container: its process id on the host, through which its root is reached. */
	pid_t container;
	/* Set from the moment that berth-mount holds the lock until the mount has gone. */
	char is_serving;
	/* berth-mount has learned something, and berth gives it time to save that after the job. */
	char has_profile_to_save;
	/* Set by the container if overlayfs is refused, so that hot files would be of no use. */
	char has_no_overlay;
	/* Why the job's first failed read failed, and how to fix that. Empty if no read failed. */
	char failure[2041];
};
