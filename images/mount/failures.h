/* Reports read failures through runtime/base/server_status.h, because a job may ignore EIO. */
#pragma once

#include "images/mount/volumes.h"

/* status is the open status file, which this module keeps. Failure is in errno. */
int failures_begin(int status);
/* Call this once the file system is unmounted. */
void failures_end(void);
/* Call this before the job gets its EIO. Only the first failure of each volume is reported. */
void failures_report(struct volume *volume);
