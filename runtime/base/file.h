/* Reads and writes whole files and buffers. Calls without an err report failures in errno. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/base/directory.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define O_FRESH (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

struct bytes {
	char *data; /* permanent, and followed by a NUL */
	size_t size;
};

/* Splits the bytes at each NUL. The strings point into them. */
struct words bytes_strings(const struct bytes *bytes);

/* Reads to the end of the file. Fails with EFBIG if there are more than limit bytes. */
int read_to_end(int fd, size_t limit, struct bytes *contents);
/* Opens path and calls read_to_end. */
int file_read(int directory, const char *path, size_t limit, struct bytes *contents);
/* Reads the strings of one of berth's lists, which each end in NUL. A missing file has none. */
int file_read_strings(int directory, const char *path, struct words *strings);
/* Reads a file in /proc or /sys with one call, and appends a NUL. It allocates nothing. */
int file_read_head(int directory, const char *path, char *buffer, size_t size);
/* Writes text to an existing file in /proc or /sys. */
int file_write_control(int directory, const char *path, const char *text);
/* Fails with ENODATA if the file ends before size bytes have been read. */
int read_all_at(int fd, void *data, size_t size, uint64_t offset);

int write_all(int fd, const void *data, size_t size);
int write_all_at(int fd, const void *data, size_t size, uint64_t offset);
/* Creates the file, or truncates an existing file. */
int file_write(int directory, const char *path, const void *data, size_t size, mode_t mode);
/* Copies a newly opened file to a new file, and keeps its mode, times and holes. */
int file_copy(int from, int directory, const char *name);
/*
 * Links a file, or else copies it and returns 1. Some file systems have no hard links, and ext4
 * allows 65,000 links to a file.
 */
int file_link_or_copy(int from_directory, const char *from, int directory, const char *name);

bool file_exists(int directory, const char *path); /* false for a dangling link */
bool is_directory(int directory, const char *path);
/* Works like mkdir -p. */
int make_directories(int directory, const char *path, mode_t mode);
/* Returns a string that changes whenever the file is written or replaced. */
const char *file_stamp(const struct stat *status);
/*
 * A new file may get the inode number of a removed one, but not its handle. Returns 0 where there
 * are no handles, as on a ramfs, which never uses a number twice.
 */
uint64_t file_handle_hash(int directory, const char *name);
