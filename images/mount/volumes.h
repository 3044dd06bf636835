/* The squashfs files that one berth-mount serves. Each is opened when it is first looked into. */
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
	atomic_int open_failure; /* errno, if there is no file */
	bool reported;
};

struct volumes LIST_OF(struct volume);

/* This thread's reader for one of them. NULL with EIO if it cannot be opened. */
struct squashfs_reader *volumes_reader(const struct volumes *volumes, size_t index);
/* Frees this thread's readers. */
void volumes_leave(const struct volumes *volumes);
