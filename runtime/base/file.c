#include "runtime/base/file.h"

#include <sys/param.h>
#include <sys/sendfile.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

int read_to_end(int fd, size_t limit, struct bytes *contents)
{
	auto_free char *data = NULL;
	size_t size = 0, room = 0;
	ssize_t got;

	do {
		if (size == room)
			data = reallocate(data, room = room ? 2 * room : 4 * KIB);
		got = TEMP_FAILURE_RETRY(read(fd, data + size, room - size));
		if (got < 0)
			return -1;
		size += (size_t)got;
		if (size > limit)
			return errno = EFBIG, -1;
	} while (got);
	*contents = (struct bytes){ text_span(data, size), size };
	return 0;
}

int file_read(int directory, const char *path, size_t limit, struct bytes *contents)
{
	auto_close int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : read_to_end(fd, limit, contents);
}

struct words bytes_strings(const struct bytes *bytes)
{
	struct words strings = { 0 };

	for (size_t at = 0; at < bytes->size; at += strlen(bytes->data + at) + 1)
		list_add(&strings, bytes->data + at);
	return strings;
}

int file_read_strings(int directory, const char *path, struct words *strings)
{
	struct bytes list;

	*strings = (struct words){ 0 };
	if (file_read(directory, path, GIB, &list) < 0)
		return errno == ENOENT ? 0 : -1;
	*strings = bytes_strings(&list);
	return 0;
}

int file_read_head(int directory, const char *path, char *buffer, size_t size)
{
	auto_close int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, buffer, size - 1);

	buffer[got < 0 ? 0 : got] = 0;
	return got < 0 ? -1 : 0;
}

int file_write_control(int directory, const char *path, const char *text)
{
	auto_close int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int read_all_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));

		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return -1;
		done += (size_t)got;
	}
	return 0;
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (put < 0)
			return -1;
		done += (size_t)put;
	}
	return 0;
}

int write_all_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));

		if (put < 0)
			return -1;
		done += (size_t)put;
	}
	return 0;
}

int file_write(int directory, const char *path, const void *data, size_t size, mode_t mode)
{
	auto_close int fd = openat(directory, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	if (fd < 0 || write_all(fd, data, size) < 0)
		return -1;
	return close(take_fd(&fd));
}

static int copy_all_but_zeros(int from, int to, off_t size)
{
	char block[64 * KIB];

	for (off_t at = 0; at < size; at += (off_t)sizeof block) {
		size_t count = MIN((size_t)(size - at), sizeof block);

		if (read_all_at(from, block, count, (uint64_t)at) < 0 ||
		    ((*block || memcmp(block, block + 1, count - 1) != 0) &&
		     write_all_at(to, block, count, (uint64_t)at) < 0))
			return -1;
	}
	return ftruncate(to, size);
}

static int copy_around_holes(int from, int to, off_t size)
{
	/* fuse2fs and NFS before 4.2 have holes, but report the whole file as data. */
	if (lseek(from, 0, SEEK_HOLE) == size)
		return copy_all_but_zeros(from, to, size);
	for (off_t at = 0; at < size;) {
		off_t data = lseek(from, at, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			break;

		off_t hole = data < 0 ? size : lseek(from, data, SEEK_HOLE);

		at = data < 0 ? at : data;
		if (hole < 0 || lseek(to, at, SEEK_SET) < 0)
			return -1;
		while (at < hole) {
			ssize_t sent = sendfile(to, from, &at, (size_t)(hole - at));

			if (sent <= 0)
				return errno = sent ? errno : ENODATA, -1;
		}
	}
	return ftruncate(to, size);
}

static int copy_contents(int from, int to, const struct stat *status)
{
	ssize_t sent;

	if (status->st_blocks * S_BLKSIZE < status->st_size)
		return copy_around_holes(from, to, status->st_size);
	while ((sent = sendfile(to, from, NULL, GIB)) > 0)
		continue;
	return sent < 0 ? -1 : 0;
}

int file_copy(int from, int directory, const char *name)
{
	auto_close int to = openat(directory, name, O_FRESH, 0600);
	struct stat status;

	if (to < 0 || fstat(from, &status) < 0 || copy_contents(from, to, &status) < 0 ||
	    fchmod(to, status.st_mode & ACCESSPERMS) < 0 ||
	    futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim }) < 0)
		return -1;
	return close(take_fd(&to));
}

int file_link_or_copy(int from_directory, const char *from, int directory, const char *name)
{
	if (linkat(from_directory, from, directory, name, 0) == 0)
		return 0;

	auto_close int fd = openat(from_directory, from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 || file_copy(fd, directory, name) < 0 ? -1 : 1;
}

bool file_exists(int directory, const char *path)
{
	struct stat status;

	return fstatat(directory, path, &status, 0) == 0;
}

bool is_directory(int directory, const char *path)
{
	struct stat status;

	return fstatat(directory, path, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

int make_directories(int directory, const char *path, mode_t mode)
{
	if (is_directory(directory, path))
		return 0;

	const char *parent = path_parent(path);

	if (errno == ENOENT && !equal(parent, path) &&
	    make_directories(directory, parent, mode) < 0)
		return -1;
	if (mkdirat(directory, path, mode) == 0)
		return 0;
	if (errno != EEXIST)
		return -1;
	return is_directory(directory, path) ? 0 : (errno = ENOTDIR, -1);
}

const char *file_stamp(const struct stat *status)
{
	return format("%jx-%jx-%jx-%jx.%lx-%jx.%lx", (uintmax_t)status->st_dev,
		      (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
		      (uintmax_t)status->st_mtim.tv_sec, (unsigned long)status->st_mtim.tv_nsec,
		      (uintmax_t)status->st_ctim.tv_sec, (unsigned long)status->st_ctim.tv_nsec);
}

uint64_t file_handle_hash(int directory, const char *name)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} found = { .handle.handle_bytes = MAX_HANDLE_SZ };
	int mount_id;

	return name_to_handle_at(directory, name, &found.handle, &mount_id, AT_EMPTY_PATH) < 0
		       ? 0
		       : bytes_hash(found.handle.f_handle, found.handle.handle_bytes, 0);
}
