/* The file that holds a squashfs. A read gives the bytes that it had when it was opened, or fails.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct backing_file; /* lasting, and shared by threads */

/*
 * Both give NULL with errno. offset is where the squashfs starts. The first borrows fd. Of the
 * files that are opened by path, only those that were read lately keep a descriptor.
 */
struct backing_file *backing_file_from_fd(int fd, uint64_t offset);
struct backing_file *backing_file_from_path(const char *path, uint64_t offset);

/* From the start of the squashfs to the end of the file. */
uint64_t backing_file_size(const struct backing_file *file);
/* Failure is in errno, which is ESTALE if the file has been replaced or written to. */
int backing_file_read(struct backing_file *file, uint64_t where, void *data, size_t size);
/* The errno of the last read that failed, or 0. */
int backing_file_failure(const struct backing_file *file);
