/* A file that appears complete, by one rename, or not at all. This is safe on NFS. */
#pragma once

#include <stdbool.h>

#include "images/index/record.h"

struct atomic_file {
	const char *path;
	int fd;
};

/* Creates a temporary file in the final directory, and removes any left by dead processes. */
int atomic_file_create(const char *directory, struct atomic_file *file, struct error *err);
/* Renames the file to path. With durable, it is synced to disk first. */
int atomic_file_commit(struct atomic_file *file, const char *path, bool durable, struct error *err);
/* Removes the temporary file. Does nothing after atomic_file_commit(). */
void atomic_file_discard(struct atomic_file *file);
void atomic_files_sweep(const char *directory);

/* library is the library that holds path, or NULL for the cache, whose records are not synced. */
int atomic_file_write_record(const char *library, const char *path,
			     const struct image_record *record, struct error *err);
/* A SIF is made executable because its first line lets the shell run it. */
void atomic_file_make_executable(const struct atomic_file *file);
