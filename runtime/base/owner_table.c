#include "runtime/base/owner_table.h"

#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static int table = -1;
static dev_t table_device;
static struct words preloaded;

void owner_table_open(const char *path)
{
	struct stat status;

	owner_table_close();
	table = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (table >= 0 && fstat(table, &status) == 0)
		table_device = status.st_dev;
}

ssize_t owner_table_preload(void)
{
	return directory_names(table, ".", &preloaded) < 0 ? -1 : (ssize_t)preloaded.count;
}

void owner_table_close(void)
{
	close_fd(&table);
	preloaded = (struct words){ 0 };
}

void owner_table_renumber(int fd)
{
	if (table >= 0)
		table = dup2(table, fd);
}

bool owner_table_covers(const char *path)
{
	struct stat status;

	return table >= 0 && stat(path, &status) == 0 && status.st_dev == table_device;
}

/* An entry's file holds the handle's hash, and then the attribute's value. */
struct entry {
	char name[NAME_MAX + 1];
	uint64_t handle;
};

static int find_entry(int directory, const char *name, const char *attribute, struct entry *entry)
{
	struct stat status;

	if (table >= 0 &&
	    fstatat(directory, name, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (table < 0 || status.st_dev != table_device)
		return errno = ENOTSUP, -1;
	snprintf(entry->name, sizeof entry->name, "%ju.%s", (uintmax_t)status.st_ino, attribute);
	entry->handle = file_handle_hash(directory, name);
	return 0;
}

ssize_t owner_table_get(int directory, const char *name, const char *attribute, void *value,
			size_t size)
{
	uint64_t handle = 0;
	const struct iovec parts[] = { { &handle, sizeof handle }, { value, size } };
	struct entry entry;

	if (find_entry(directory, name, attribute, &entry) < 0)
		return -1;
	if (preloaded.count && !words_contain_sorted(&preloaded, entry.name))
		return errno = ENODATA, -1;

	auto_close int fd =
		openat(table, entry.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : readv(fd, parts, COUNT(parts));

	if (got < 0 && errno != ENOENT)
		return -1;
	if (got < (ssize_t)sizeof handle || (handle && entry.handle && handle != entry.handle))
		return errno = ENODATA, -1;
	return got - (ssize_t)sizeof handle;
}

/* The entry is replaced in one step, as other threads may be reading it. */
int owner_table_set(int directory, const char *name, const char *attribute, const void *value,
		    size_t size)
{
	char partial[NAME_MAX + 32];
	struct entry entry;

	if (find_entry(directory, name, attribute, &entry) < 0)
		return -1;
	snprintf(partial, sizeof partial, "%s.%ld", entry.name, syscall(SYS_gettid));

	auto_close int fd =
		openat(table, partial, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0 || write_all(fd, &entry.handle, sizeof entry.handle) < 0 ||
	    write_all(fd, value, size) < 0 || close(take_fd(&fd)) < 0)
		return -1;
	return renameat(table, partial, table, entry.name);
}
