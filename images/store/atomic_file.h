/* A file that appears complete, by one rename, or not at all. This is safe on NFS. */
#pragma once

#include <stdbool.h>

#include "images/index/record.h"

struct draft {
	const char *path;
	int fd;
};

/*
 * Creates a temporary file in the final directory, and removes any that dead processes left there.
 */
int draft_start(const char *directory, struct draft *draft, struct error *err);
/* Renames the file to path. With durable, it is synced to disk first. */
int draft_publish(struct draft *draft, const char *path, bool durable, struct error *err);
/* Removes the temporary file. Does nothing after atomic_file_commit(). */
void draft_discard(struct draft *draft);
void drafts_sweep(const char *directory);

/* library is the library that holds path, or NULL for the cache, whose records are not synced. */
int draft_record(const char *library, const char *path, const struct image_record *record,
		 struct error *err);
/* A SIF is made executable because its first line lets the shell run it. */
void draft_make_executable(const struct draft *draft);
