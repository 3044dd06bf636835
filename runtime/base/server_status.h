/* berth-mount reports its status to every rank through this file in the job's scratch. */
#pragma once

#define SERVER_STATUS_NAME "server-status"

/* berth-mount holds an fcntl lock on the file for as long as it lives. */
struct server_status {
	/* Set from the moment that berth-mount holds the lock until the mount has gone. */
	char is_serving;
	/* Why the job's first failed read failed, and how to fix that. Empty if no read failed. */
	char failure[2047];
};
