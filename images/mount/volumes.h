/* The squashfs files that one berth-mount serves. Each file is opened on first access. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "images/squashfs/reader.h"
#include "runtime/base/memory.h"

struct volume {
	const char *path; /* "" for none */
	uint64_t offset;
	_Atomic(struct squashfs *) image;
	_Atomic(struct backing_file *) file;
	atomic_int open_failure; /* the errno, if file is NULL */
	bool reported;
};

struct volumes LIST_OF(struct volume);

/* Returns this thread's reader for a volume, or NULL with EIO if the volume cannot be opened. */
struct squashfs_reader *volumes_reader(const struct volumes *volumes, size_t index);
/* Frees this thread's readers. */
void volumes_free_readers(const struct volumes *volumes);
