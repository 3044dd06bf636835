/* The squashfs files that one berth-mount serves. Each file is opened on first access. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "images/caching/file_copies.h"
#include "images/squashfs/reader.h"
#include "runtime/base/memory.h"

struct volume {
	const char *path; /* "" for none */
	uint64_t offset;
	_Atomic(struct squashfs *) image;
	_Atomic(struct backing_file *) file;
	atomic_int open_failure; /* the errno, if file is NULL */
	bool reported;
	const char *identity;  /* NULL if the volume can have no copy on this node */
	struct file_copy copy; /* the copy that it had when it was opened */
	_Atomic(struct pack_stream *) stream;
	atomic_uint_fast64_t bytes_served;
};

struct volumes {
	struct volume *items;
	size_t count;
	const struct image_request *request; /* says where this node's copies are */
};

/* Opens a volume on a descriptor, which it borrows. */
int volume_open(struct volume *volume, int fd, const struct image_request *request,
		struct error *err);
/* Each copy keeps descriptors open, so their number is limited. This counts one more. */
bool volumes_may_have_another_copy(void);

/* Returns this thread's reader for a volume, or NULL with EIO if the volume cannot be opened. */
struct squashfs_reader *volumes_reader(const struct volumes *volumes, size_t index);
/* Frees this thread's readers. */
void volumes_free_readers(const struct volumes *volumes);
