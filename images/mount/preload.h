/*
 * Has the kernel look up and read files of the image before the job does, which saves the job its
 * round trips to berth-mount. A second process does that through the job's root. A thread could
 * not: if it were killed while waiting for its own process's reply, it would never end.
 */
#pragma once

#include "images/caching/follower.h"
#include "images/squashfs/reader.h"

#define PRELOAD_ARGUMENT "--preload"

struct preloader;

/* Finds the paths of the traces' files, and starts the process. Returns NULL on failure. */
struct preloader *preloader_start(struct squashfs *image, const struct follower *followers,
				  size_t count, pid_t container);
/* Passes a read on, and waits while the process is behind. It must be of a block that is intact. */
void preloader_send(const struct preloader *preloader, struct squashfs_reader *reader,
		    const struct block_read *read);

/* The second process. It takes the orders on standard input. */
int preloader_main(void);
