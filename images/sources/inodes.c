#include "images/sources/inodes.h"

#include <limits.h>
#include <string.h>

struct layer_entry entry_from_status(struct hard_links *links, const char *path,
				     const struct stat *status)
{
	mode_t mode = status->st_mode;
	struct layer_entry entry = {
		.path = path,
		.attributes = { .kind = S_ISDIR(mode)	 ? ENTRY_DIRECTORY
					: S_ISREG(mode)	 ? ENTRY_FILE
					: S_ISLNK(mode)	 ? ENTRY_SYMLINK
					: S_ISFIFO(mode) ? ENTRY_FIFO
							 : ENTRY_DEVICE,
				.mode = mode & ALLPERMS,
				.seconds = status->st_mtim.tv_sec,
				.nanoseconds = (uint32_t)status->st_mtim.tv_nsec },
	};

	if (links && S_ISREG(mode) && status->st_nlink > 1 &&
	    (entry.target = hard_links_earlier_name(links, path, status)))
		entry.attributes.kind = ENTRY_HARD_LINK;
	else if (S_ISREG(mode))
		entry.attributes.size = (uint64_t)status->st_size;
	return entry;
}

void entry_set_owner(struct layer_entry *entry, struct owner owner)
{
	struct attributes *attributes = &entry->attributes;

	attributes->uid = owner.uid;
	attributes->gid = owner.gid;
	if (!owner.device_type)
		return;
	entry->target = NULL;
	attributes->kind = ENTRY_DEVICE;
	attributes->size = 0;
	attributes->device_type = owner.device_type;
	attributes->device = owner.device;
}

int path_step_down(const char *path, char *end, const char *name, unsigned depth, struct error *err)
{
	if (depth >= PATH_DEPTH_MAX || (size_t)(end - path) + strlen(name) + 2 > PATH_MAX)
		return fail(err, "%.200s is past the limit of %d levels or %d bytes", path,
			    PATH_DEPTH_MAX, PATH_MAX - 2);
	stpcpy(stpcpy(end, depth ? "/" : ""), name);
	return 0;
}

int inodes_walk(int directory, char *path, unsigned depth,
		int (*visit)(void *context, int directory, const char *name, unsigned depth,
			     struct error *),
		void *context, struct error *err)
{
	char *end = strchr(path, 0);
	struct words names;

	if (directory_names(directory, ".", &names) < 0)
		return fail_errno(err, "list /%s", path);
	list_each (name, &names)
		if (path_step_down(path, end, *name, depth, err) < 0 ||
		    visit(context, directory, *name, depth, err) < 0)
			return -1;
	return 0;
}

static mode_t missing_permissions(const struct stat *status)
{
	return (S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR) & ~status->st_mode;
}

int inode_open_ignoring_mode(int directory, const char *name, const struct stat *status)
{
	/* It may be readable anyway: another user's file, or one in an overlay, which gives EIO. */
	if (missing_permissions(status) &&
	    fchmodat(directory, name, status->st_mode | missing_permissions(status), 0) < 0 &&
	    errno != EROFS && errno != EPERM && errno != EIO)
		return -1;
	return openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

void inode_restore_mode(int fd, const struct stat *status)
{
	if (missing_permissions(status))
		fchmod(fd, status->st_mode);
}
