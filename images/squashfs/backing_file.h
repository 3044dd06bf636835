/* The file that holds a squashfs. A read returns the file's bytes as of opening, or fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "images/io/local_copy.h"

struct backing_file; /* permanent, and shared by threads */

/*
 * Borrows fd, and returns NULL with errno on failure. offset is where the squashfs starts. Reads go
 * to the file only for what the copy lacks. The copy may be NULL.
 */
struct backing_file *backing_file_new(int fd, uint64_t offset, struct local_copy *copy);
/* Gives the borrowed descriptor back. The file is then open only while it is read often. */
void backing_file_reopen_by_path(struct backing_file *file, const char *path);
bool backing_file_has_copy(const struct backing_file *file);
void backing_file_set_copy(struct backing_file *file, struct local_copy *copy);

/* Returns a hash that tells one squashfs from another wherever it is stored. It is not secure. */
uint64_t backing_file_hash(const struct backing_file *file);

/* This hash also covers the file's end, where a SIF of berth's has its checksum. */
uint64_t backing_file_fingerprint(const struct backing_file *file);
/* Returns whether the file has this fingerprint, or had it before signatures were appended. */
bool backing_file_had_fingerprint(const struct backing_file *file, uint64_t wanted);

/* Returns the descriptor for reading ahead, or -1 if reads go to a copy or the file is by path. */
int backing_file_descriptor(const struct backing_file *file);
ino_t backing_file_inode(const struct backing_file *file);
uint64_t backing_file_offset(const struct backing_file *file);

struct read_counts {
	uint64_t bytes_not_in_copy;
	uint64_t last_position; /* in the whole file */
};

struct read_counts backing_file_counts(const struct backing_file *file);

/* Returns the size from the start of the squashfs to the end of the file. */
uint64_t backing_file_size(const struct backing_file *file);
/* Fails with errno, which is ESTALE if the file has been replaced or modified. */
int backing_file_read(struct backing_file *file, uint64_t where, void *data, size_t size);
/* The errno of the last read that failed, or 0. */
int backing_file_failure(const struct backing_file *file);
