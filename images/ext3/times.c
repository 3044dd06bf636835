#include "images/ext3/times.h"

#include <errno.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "runtime/base/attributes.h"

/* The start of struct ext2_inode_large in e2fsprogs. */
struct inode {
	uint32_t before[4], written, after[27];
	uint16_t extra_size, checksum;
	uint32_t changed_extra, written_extra, read_extra;
};

/* This is the value of TIME_ATTRIBUTE. The seconds show whether another writer has outdated it. */
struct exact_time {
	int64_t seconds, nanoseconds;
};

enum { EPOCH_BITS = 2, NANOSECONDS_MAX = 999999999 };

static long nanoseconds(uint32_t extra)
{
	return extra >> EPOCH_BITS > NANOSECONDS_MAX ? 0 : extra >> EPOCH_BITS;
}

int ext3_read_fractions(const struct ext3 *ext3, struct stat *status)
{
	struct inode inode;
	uint64_t place;

	if (ext3_has_small_inodes(ext3))
		return 0;
	if (ext3_find_inode(ext3, (uint32_t)status->st_ino, &place) < 0 ||
	    read_all_at(ext3->fd, &inode, sizeof inode, place) < 0)
		return errno = EIO, -1;
	if (inode.written != (uint32_t)status->st_mtime ||
	    inode.extra_size < sizeof inode - offsetof(struct inode, extra_size))
		return 0;
	status->st_ctim.tv_nsec = nanoseconds(inode.changed_extra);
	status->st_mtim.tv_nsec = nanoseconds(inode.written_extra);
	status->st_atim.tv_nsec = nanoseconds(inode.read_extra);
	return 0;
}

bool ext3_has_small_inodes(const struct ext3 *ext3)
{
	return ext3->inode_size < sizeof(struct inode);
}

/* Only files and directories can have a user's attribute. */
static bool needs_attribute(const struct ext3 *ext3, mode_t type)
{
	return ext3_has_small_inodes(ext3) && (S_ISREG(type) || S_ISDIR(type));
}

/* A small inode has 32 bits for the seconds, and a later time must not become an early one. */
static int32_t clamp(int64_t seconds)
{
	return (int32_t)MAX(MIN(seconds, INT32_MAX), INT32_MIN);
}

int ext3_stat(const struct ext3 *ext3, int directory, const char *name, struct stat *status)
{
	struct exact_time time;

	if (fstatat(directory, name, status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (needs_attribute(ext3, status->st_mode) &&
	    lgetxattr(attribute_path(directory, name).text, TIME_ATTRIBUTE, &time, sizeof time) ==
		    sizeof time &&
	    clamp(time.seconds) == status->st_mtime &&
	    (uint64_t)time.nanoseconds <= NANOSECONDS_MAX)
		status->st_mtim = (struct timespec){ time.seconds, time.nanoseconds };
	return ext3_read_fractions(ext3, status);
}

static int record_exact_time(const char *path, struct timespec time)
{
	const struct exact_time exact = { time.tv_sec, time.tv_nsec };

	/* An attribute takes a whole block, so a time that the inode can hold gets none. */
	return time.tv_nsec || clamp(time.tv_sec) != time.tv_sec ||
			       lgetxattr(path, TIME_ATTRIBUTE, NULL, 0) > 0
		       ? lsetxattr(path, TIME_ATTRIBUTE, &exact, sizeof exact, 0)
		       : 0;
}

int ext3_set_time(const struct ext3 *ext3, int directory, const char *name, mode_t type,
		  struct timespec time)
{
	if (needs_attribute(ext3, type) &&
	    record_exact_time(attribute_path(directory, name).text, time) < 0)
		return -1;
	if (ext3_has_small_inodes(ext3))
		time.tv_sec = clamp(time.tv_sec);
	return utimensat(directory, name, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW);
}
