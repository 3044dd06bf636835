/* berth-mount's side of runtime/base/server_status.h. A job may ignore EIO, but berth must not. */
#pragma once

#include "images/mount/volumes.h"

/* status is the open file, which it keeps. Failure is in errno. */
int failures_begin(int status);
/* Once the mount has gone. */
void failures_end(void);
/* Call it before the job gets its EIO. Only the first for each volume is told. */
void failures_report(struct volume *volume);
