#include "images/overlay/serve.h"

#define FUSE_USE_VERSION 31
#include <fuse.h>
#include <limits.h>
#include <sys/xattr.h>

#include "images/ext3/layout.h"
#include "images/ext3/times.h"
#include "runtime/base/attributes.h"
#include "runtime/base/owner.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* A lock keeps writers away from the file, so the kernel may remember everything. */
#define FOR_EVER 1e9

static struct {
	const struct ext3 *ext3;
	int upper, report;
	struct inner_ids ids;
	bool has_failed, needs_no_open;
} served;

/* Returns errno as libfuse takes it. */
static int failed(const char *path)
{
	int number = errno;

	if ((number == EIO || number == ENOTCONN || number == ECONNABORTED || number == EUCLEAN) &&
	    !served.has_failed) {
		served.has_failed = true;
		dprintf(served.report, "read %.1000s: %s", path, strerror(number));
	}
	return -number;
}

/* The kernel has looked up each parent, so no path passes through a link. */
static const char *relative(const char *path)
{
	return path[1] ? path + 1 : ".";
}

static int stat_whiteout(const char *path, struct stat *status)
{
	const char *name = strrchr(path, '/') + 1;
	char marker[PATH_MAX + sizeof WHITEOUT_PREFIX];

	snprintf(marker, sizeof marker, "%.*s" WHITEOUT_PREFIX "%s", (int)(name - path), path,
		 name);
	if (fstatat(served.upper, relative(marker), status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno = errno == ENAMETOOLONG ? ENOENT : errno, -1;
	*status = (struct stat){ .st_ino = status->st_ino, .st_mode = S_IFCHR, .st_nlink = 1 };
	return 0;
}

static int stat_entry(const char *path, struct stat *status)
{
	if (ext3_stat(served.ext3, served.upper, relative(path), status) == 0)
		return 0;
	return errno == ENOENT ? stat_whiteout(path, status) : -1;
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	if (layout_hidden_name(strrchr(path, '/') + 1) || (served.upper < 0 && path[1]))
		return -ENOENT;
	if (served.upper < 0)
		*status = (struct stat){ .st_ino = 1, .st_mode = S_IFDIR | 0755, .st_nlink = 2 };
	else if (stat_entry(path, status) < 0)
		return failed(path);
	status->st_uid = served.ids.uid;
	status->st_gid = served.ids.gid;
	return 0;
}

static int on_readlink(const char *path, char *target, size_t room)
{
	ssize_t length = readlinkat(served.upper, relative(path), target, room - 1);

	if (length < 0)
		return failed(path);
	target[length] = 0;
	return 0;
}

/* After this answer the kernel sends no further open or release. */
static int on_open(const char *path, struct fuse_file_info *file)
{
	(void)path, (void)file;
	return served.needs_no_open ? -ENOSYS : 0;
}

/* Only the last file stays open, so that our limit on descriptors does not become the job's. */
static int on_read(const char *path, char *data, size_t size, off_t offset,
		   struct fuse_file_info *file)
{
	static char last_path[PATH_MAX];
	static int last = -1;

	(void)file;
	if (last < 0 || !equal(path, last_path)) {
		close_fd(&last);
		snprintf(last_path, sizeof last_path, "%s", path);
		last = openat(served.upper, relative(path), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	}

	ssize_t got = last < 0 ? -1 : pread(last, data, size, offset);

	return got < 0 ? failed(path) : (int)got;
}

static int on_readdir(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset,
		      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	auto_closedir DIR *listing = directory_open_nofollow(served.upper, relative(path));

	(void)offset, (void)file, (void)flags;
	if (!listing)
		return served.upper < 0 ? 0 : failed(path);
	for (const struct dirent *entry; errno = 0, entry = readdir(listing);) {
		const char *hidden = layout_hidden_name(entry->d_name);
		struct stat status = { .st_ino = entry->d_ino, .st_mode = S_IFCHR }, other;

		if (hidden &&
		    (!*hidden || fstatat(dirfd(listing), hidden, &other, AT_SYMLINK_NOFOLLOW) == 0))
			continue;
		/* overlayfs looks for whiteouts by the entries' types, which fuse2fs leaves out. */
		if (!hidden &&
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return failed(path);
		if (fill(buffer, hidden ? hidden : entry->d_name, &status, 0, 0))
			return -ENOMEM;
	}
	return errno ? failed(path) : 0;
}

static struct attribute_path full_path(const char *path)
{
	return attribute_path(served.upper, relative(path));
}

static int on_getxattr(const char *path, const char *name, char *value, size_t room)
{
	/* Without this, overlayfs lists the whiteouts of a directory that no other layer has. */
	if (equal(name, "user.overlay.origin"))
		return 0;
	if (equal(name, OPAQUE_ATTRIBUTE) && path[1]) {
		auto_close int directory =
			openat(served.upper, relative(path), O_LIST | O_NOFOLLOW);

		if (directory < 0 || !layout_is_opaque(directory))
			return -ENODATA;
		if (room)
			*value = 'y';
		return 1;
	}
	if (!attribute_is_the_files_own(name) || served.upper < 0)
		return -ENODATA;

	ssize_t size = lgetxattr(full_path(path).text, name, value, room);

	return size >= 0 ? (int)size : errno == ENOENT ? -ENODATA : failed(path);
}

/* No record also means root, and this one would only be in the way of a job without --root. */
static bool records_root(const char *path, const char *name)
{
	struct owner owner;

	return equal(name, OWNER_ATTRIBUTE) &&
	       lgetxattr(full_path(path).text, name, &owner, sizeof owner) == sizeof owner &&
	       !owner.uid && !owner.gid && !owner.device_type;
}

static int on_listxattr(const char *path, char *list, size_t room)
{
	static char names[XATTR_LIST_MAX];
	ssize_t size = llistxattr(full_path(path).text, names, sizeof names - 1);
	size_t used = 0;

	if (size < 0)
		return errno == ENOENT ? 0 : failed(path);
	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		size_t length = attribute_is_the_files_own(name) && !records_root(path, name)
					? strlen(name) + 1
					: 0;

		if (room && used + length > room)
			return -ERANGE;
		if (room)
			memcpy(list + used, name, length);
		used += length;
	}
	return (int)used;
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	served.needs_no_open = connection->capable & FUSE_CAP_NO_OPEN_SUPPORT;
	config->use_ino = config->kernel_cache = true;
	config->entry_timeout = config->negative_timeout = config->attr_timeout = FOR_EVER;
	return NULL;
}

int overlay_serve(const struct ext3 *ext3, int upper, struct inner_ids ids, int fuse, int report,
		  struct error *err)
{
	static const struct fuse_operations operations = {
		.init = on_init,
		.getattr = on_getattr,
		.readlink = on_readlink,
		.open = on_open,
		.read = on_read,
		.readdir = on_readdir,
		.getxattr = on_getxattr,
		.listxattr = on_listxattr,
	};
	struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){ (char *)"berth-overlay" });
	struct fuse *session = fuse_new(&arguments, &operations, sizeof operations, NULL);

	served.ext3 = ext3;
	served.upper = upper;
	served.report = report;
	served.ids = ids;
	fuse_opt_free_args(&arguments);
	if (!session || fuse_mount(session, format("/dev/fd/%d", fuse)) != 0)
		return fail(err,
			    "libfuse did not take the mount; it has to be version 3.3 or later");

	int result = fuse_loop(session);

	fuse_destroy(session);
	/* The kernel gives this error if the mount ends while a request is being read. */
	return result < 0 && result != -ECONNABORTED
		       ? (errno = -result, fail_errno(err, "serve it"))
		       : 0;
}
