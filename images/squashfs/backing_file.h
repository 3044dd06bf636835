/* The file that holds a squashfs. A read returns the file's bytes as of opening, or fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct backing_file; /* permanent, and shared by threads */

/*
 * Both return NULL with errno on failure. offset is where the squashfs starts.
 * backing_file_from_fd() borrows fd. A file that is opened by path keeps a descriptor only while it
 * is among the most recently read.
 */
struct backing_file *backing_file_from_fd(int fd, uint64_t offset);
struct backing_file *backing_file_from_path(const char *path, uint64_t offset);

/* Returns the size from the start of the squashfs to the end of the file. */
uint64_t backing_file_size(const struct backing_file *file);
/* Fails with errno, which is ESTALE if the file has been replaced or modified. */
int backing_file_read(struct backing_file *file, uint64_t where, void *data, size_t size);
/* The errno of the last read that failed, or 0. */
int backing_file_failure(const struct backing_file *file);
