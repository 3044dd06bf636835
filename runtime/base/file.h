/* Whole files and whole buffers. Calls without an err report through errno. */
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
	char *data; /* lasting, and followed by a NUL */
	size_t size;
};

/* Reads to the end; EFBIG if that is more than limit. */
int read_to_end(int fd, size_t limit, struct bytes *contents);
/* The same by name. */
int file_read(int directory, const char *path, size_t limit, struct bytes *contents);
/* One read of a file in /proc or /sys into buffer, NUL-terminated. Allocates nothing. */
int file_read_head(int directory, const char *path, char *buffer, size_t size);
/* One write to such a file. */
int file_write_control(int directory, const char *path, const char *text);
/* ENODATA if the file ends first. */
int read_all_at(int fd, void *data, size_t size, uint64_t offset);

int write_all(int fd, const void *data, size_t size);
int write_all_at(int fd, const void *data, size_t size, uint64_t offset);
/* Creates or truncates. */
int file_write(int directory, const char *path, const void *data, size_t size, mode_t mode);
/* Copies a file that has just been opened into a new one, with its mode, times and holes. */
int file_copy(int from, int directory, const char *name);
/* Some file systems have no hard links, and ext4 allows 65,000 to a file. Returns 1 for a copy. */
int file_link_or_copy(int from_directory, const char *from, int directory, const char *name);

bool file_exists(int directory, const char *path); /* a dangling link does not */
bool is_directory(int directory, const char *path);
/* mkdir -p */
int make_directories(int directory, const char *path, mode_t mode);
/* Text that differs once the file has been written or replaced. */
const char *file_stamp(const struct stat *status);
