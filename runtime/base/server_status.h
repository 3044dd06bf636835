/* A file in the job's scratch, through which berth-mount tells every rank how it has fared. */
#pragma once

#define SERVER_STATUS_NAME "server-status"

/* berth-mount holds an fcntl lock on the file for as long as it lives. */
struct server_status {
	char is_serving;    /* from when it has the lock until the mount has gone */
	char failure[2047]; /* why the first read by the job failed, and the cure; or empty */
};
