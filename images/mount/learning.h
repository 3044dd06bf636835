/*
 * Learns from a job's reads of its image. Threads beside the job read the profile and add to it,
 * and have berth-image keep the hot files, so that a dead library or a slow disk holds up no read.
 */
#pragma once

#include "images/index/request.h"
#include "images/mount/volumes.h"

/*
 * Locks the job's hot files for as long as the mount lasts, and starts to record. fd is the image's
 * file, and status is the file of runtime/base/server_status.h.
 */
void learning_start(const struct image_request *request, const struct volume *image, int fd,
		    int status);
/* Call these after replying to the job. */
void learning_note_read(uint64_t inode, struct stored_block block);
void learning_note_lookup(void);
/* Saves what the profile still lacks, but waits only briefly. */
void learning_finish(void);
