#include "runtime/base/tree.h"

#include <limits.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Each level holds a descriptor, and a process may have as few as 1,024. */
enum { DEPTH_MAX = 400 };

struct walk {
	int (*visitor)(const struct visit *, void *);
	void *context;
	bool ignores_modes;
	char path[PATH_MAX];
};

static int walk_below(struct walk *walk, DIR *listing, unsigned depth);

static int enter(struct walk *walk, const struct visit *visit, unsigned depth)
{
	mode_t mode = visit->status.st_mode, needed = S_IRUSR | S_IXUSR;
	bool is_opened_up = walk->ignores_modes && (mode & needed) != needed &&
			    fchmodat(visit->directory, visit->name, mode | needed, 0) == 0;
	auto_closedir DIR *inner = directory_open_nofollow(visit->directory, visit->name);
	int result = inner ? walk_below(walk, inner, depth + 1) : -1;

	return is_opened_up && fchmodat(visit->directory, visit->name, mode, 0) < 0 ? -1 : result;
}

static int walk_below(struct walk *walk, DIR *listing, unsigned depth)
{
	size_t length = strlen(walk->path);

	for (const struct dirent *entry; (entry = directory_next(listing));) {
		struct visit visit = { dirfd(listing), entry->d_name, walk->path, { 0 } };

		if (depth > DEPTH_MAX || length + strlen(visit.name) + 2 > sizeof walk->path)
			return errno = ENAMETOOLONG, -1;
		stpcpy(stpcpy(walk->path + length, "/"), visit.name);
		if (fstatat(visit.directory, visit.name, &visit.status, AT_SYMLINK_NOFOLLOW) < 0)
			return -1;

		int verdict = walk->visitor(&visit, walk->context);

		if (verdict < 0)
			return -1;
		if (verdict != WALK_SKIP && S_ISDIR(visit.status.st_mode) &&
		    enter(walk, &visit, depth) < 0)
			return -1;
	}
	return 0;
}

int tree_walk(int directory, const char *path, int (*visitor)(const struct visit *, void *),
	      void *context)
{
	auto_closedir DIR *listing = directory_open(directory, path);
	struct walk walk = { .visitor = visitor, .context = context };

	return listing ? walk_below(&walk, listing, 0) : -1;
}

int tree_walk_ignoring_modes(int directory, int (*visitor)(const struct visit *, void *),
			     void *context)
{
	auto_closedir DIR *listing = directory_open(directory, ".");
	struct walk walk = { visitor, context, .ignores_modes = true };

	return listing ? walk_below(&walk, listing, 0) : -1;
}

/* Moves a directory that is too deep to open up to the top, where a later pass removes it. */
static int move_to_top(int directory, const char *name, int top)
{
	struct stat status;
	char new_name[32];

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	snprintf(new_name, sizeof new_name, ".deep-%llu", (unsigned long long)status.st_ino);
	return renameat(directory, name, top, new_name);
}

static int remove_directory(int directory, const char *name, int top, unsigned depth)
{
	while (unlinkat(directory, name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
		if ((errno != ENOTEMPTY && errno != EEXIST) ||
		    fchmodat(directory, name, 0700, 0) < 0)
			return -1;
		if (depth > DEPTH_MAX)
			return move_to_top(directory, name, top);

		auto_closedir DIR *listing = directory_open_nofollow(directory, name);
		size_t removed = 0;

		if (!listing)
			return -1;
		for (const struct dirent *entry; (entry = directory_next(listing)); removed++) {
			int fd = dirfd(listing);
			int result = entry->d_type == DT_DIR
					     ? remove_directory(fd, entry->d_name, depth ? top : fd,
								depth + 1)
					     : unlinkat(fd, entry->d_name, 0);

			if (result < 0 && errno != ENOENT)
				return -1;
		}
		if (!removed)
			return unlinkat(directory, name, AT_REMOVEDIR);
	}
	return 0;
}

int tree_remove(int directory, const char *path)
{
	if (unlinkat(directory, path, 0) == 0 || errno == ENOENT)
		return 0;
	return errno == EISDIR ? remove_directory(directory, path, -1, 0) : -1;
}

static int add_blocks(const struct visit *visit, void *blocks)
{
	*(uint64_t *)blocks += (uint64_t)visit->status.st_blocks;
	return WALK_ON;
}

uint64_t tree_disk_usage(int directory, const char *path)
{
	struct stat top = { 0 };
	uint64_t blocks = 0;

	if (fstatat(directory, path, &top, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(top.st_mode))
		tree_walk(directory, path, add_blocks, &blocks);
	return (blocks + (uint64_t)top.st_blocks) * S_BLKSIZE;
}

int tree_make_empty(int directory, const char *path, mode_t mode)
{
	if (tree_remove(directory, path) < 0 || mkdirat(directory, path, 0700) < 0 ||
	    fchmodat(directory, path, mode, 0) < 0)
		return -1;
	return openat(directory, path, O_LIST);
}
