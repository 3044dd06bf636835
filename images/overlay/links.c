#include "images/overlay/links.h"

#include <stdlib.h>

#include "images/ext3/layout.h"
#include "images/ext3/listing.h"
#include "images/ext3/times.h"
#include "images/sources/unchanged.h"
#include "runtime/base/attributes.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

#define COPIES "linked-files"
enum { DEPTH_MAX = 400 };

struct file_name {
	uint32_t inode;
	const char *directory, *name;
};

struct file_names LIST_OF(struct file_name);

/*
 * Package managers link files only to save room, and a change to one environment must not reach
 * their cache or another environment. They also link gigabytes, which each job would have to copy.
 */
static bool is_a_package_managers(const struct ext3_directory *directory)
{
	const char *name = path_name(directory->path);

	list_each (entry, &directory->entries)
		if (equal(entry->name, "conda-meta") || equal(entry->name, "CACHEDIR.TAG") ||
		    (equal(entry->name, "urls.txt") && strstr(name, "pkgs")))
			return true;
	return text_matches(name, "site-packages dist-packages node_modules");
}

static void add_entries(const struct ext3_directory *directory, struct ext3_directories *below,
			struct file_names *files)
{
	list_each (entry, &directory->entries)
		if (S_ISDIR(entry->mode))
			list_add(below, { format("%s/%s", directory->path, entry->name),
					  .inode = entry->inode });
		/* fuse-overlayfs may link its markers. */
		else if ((S_ISREG(entry->mode) || S_ISLNK(entry->mode) || S_ISFIFO(entry->mode)) &&
			 !layout_hidden_name(entry->name))
			list_add(files, { entry->inode, directory->path, entry->name });
}

/* debugfs is started once for each level of the tree. */
static int find_files(const struct ext3 *ext3, int layer, struct file_names *files,
		      struct error *err)
{
	struct ext3_directories level = { 0 };
	uint64_t directories = 0;
	struct stat top;

	if (fstat(layer, &top) < 0)
		return fail_errno(err, "read it");
	list_add(&level, { "", .inode = (uint32_t)top.st_ino });
	for (unsigned depth = 0; level.count; depth++) {
		struct ext3_directories below = { 0 };

		if ((directories += level.count) > ext3->inodes || depth > DEPTH_MAX)
			return fail(err,
				    "its directories form a loop, or are nested more than %d deep",
				    DEPTH_MAX);
		if (ext3_list(ext3, &level, err) < 0)
			return -1;
		list_each (directory, &level)
			if (!is_a_package_managers(directory))
				add_entries(directory, &below, files);
		level = below;
	}
	return 0;
}

static int by_inode(const void *a, const void *b)
{
	uint32_t first = ((const struct file_name *)a)->inode,
		 second = ((const struct file_name *)b)->inode;

	return (first > second) - (first < second);
}

/* Returns the files of which more than one name was found, and the directories above them. */
static struct words paths_to_copy(struct file_names *files)
{
	struct words paths = { 0 };

	if (files->count)
		qsort(files->items, files->count, sizeof *files->items, by_inode);
	list_each (file, files)
		if (file[1].inode == file->inode ||
		    (file > files->items && file[-1].inode == file->inode))
			for (const char *path = format("%s/%s", file->directory, file->name);
			     path[1]; path = path_parent(path))
				list_add(&paths, path + 1);
	words_sort(&paths);
	return paths;
}

struct copying {
	const struct ext3 *ext3;
	const struct words *paths;
	int layer, copies;
};

static bool is_among(const char *path, const void *copying)
{
	return words_contain_sorted(((const struct copying *)copying)->paths, path);
}

static int copy_attributes(const struct copying *self, const char *path)
{
	auto_close int from = openat(self->layer, path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat copy;

	if (!attributes_exist(from, attribute_is_the_users))
		return 0;
	if (fstatat(self->copies, path, &copy, 0) < 0 ||
	    fchmodat(self->copies, path, S_IRWXU, 0) < 0)
		return -1;

	auto_close int to = openat(self->copies, path, O_RDONLY | O_CLOEXEC);

	return to < 0 || attributes_copy(from, to, attribute_is_the_users) < 0
		       ? -1
		       : fchmod(to, copy.st_mode & ALLPERMS);
}

static int complete_copy(const char *path, const void *copying)
{
	const struct copying *self = copying;
	struct stat status;

	if (ext3_stat(self->ext3, self->layer, path, &status) < 0 ||
	    ((S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
	     copy_attributes(self, path) < 0))
		return -1;
	return utimensat(self->copies, path, (struct timespec[]){ status.st_atim, status.st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

/*
 * A signal may end the job at any moment, and all that is in the upper directory is then stored.
 * So the copies go there in one step, once they are whole and noted.
 */
static int copy_up(const struct ext3 *ext3, int layer, const struct words *paths, int workspace,
		   const char *name, struct error *err)
{
	auto_close int copies = tree_make_empty(workspace, COPIES, 0755);
	const struct copying copying = { ext3, paths, layer, copies };

	if (copies < 0)
		return fail_errno(err, "write to %s", name);
	if (tree_copy_some(layer, copies, COPY_OWNERS,
			   (struct copy_filter){ is_among, &copying, complete_copy }, err) < 0)
		return fail_advice(err,
				   "its files with several names need room in the scratch; set "
				   "BERTH_SCRATCH to a larger disk, or add :ro");
	if (unchanged_note(workspace, copies) < 0 ||
	    renameat(workspace, COPIES, workspace, WORKSPACE_UPPER) < 0)
		return fail_errno(err, "write to %s", name);
	return 0;
}

int links_copy_up(const struct ext3 *ext3, int layer, const char *workspace, struct error *err)
{
	struct file_names files = { 0 };
	struct words present = { 0 };

	/* An earlier attempt to start the job may have done this. */
	if (directory_names(AT_FDCWD, path_join(workspace, WORKSPACE_UPPER), &present) == 0 &&
	    present.count)
		return 0;
	if (find_files(ext3, layer, &files, err) < 0) {
		error_prepend(err, "look for its hard links");
		return fail_advice(err, "check it with e2fsck -f, or add :ro");
	}

	const struct words paths = paths_to_copy(&files);

	if (!paths.count)
		return 0;

	auto_close int directory = open(workspace, O_LIST);

	return directory < 0 ? fail_errno(err, "open %s", workspace)
			     : copy_up(ext3, layer, &paths, directory, workspace, err);
}
