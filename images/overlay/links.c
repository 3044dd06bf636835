#include "images/overlay/links.h"

#include <stdlib.h>

#include "images/ext3/inode_tables.h"
#include "images/ext3/layout.h"
#include "images/sources/unchanged.h"
#include "runtime/base/copy.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

struct name {
	ino_t inode;
	const char *path;
};

struct names LIST_OF(struct name);

/*
 * Package managers link files only to save room, and a change to one environment must not reach
 * their cache or another environment. They also link gigabytes, which each job would have to copy.
 */
static bool is_a_package_managers(const struct visit *visit)
{
	static const char *const markers[] = { "conda-meta", "urls.txt", "CACHEDIR.TAG" };

	if (text_matches(visit->name, "site-packages dist-packages node_modules"))
		return true;

	auto_close int inside = openat(visit->directory, visit->name, O_PATH | O_CLOEXEC);

	array_each (marker, markers)
		if (file_exists(inside, *marker))
			return true;
	return false;
}

static int find_name(const struct visit *visit, void *context)
{
	const struct stat *status = &visit->status;
	struct names *names = context;

	if (S_ISDIR(status->st_mode))
		return is_a_package_managers(visit) ? WALK_SKIP : WALK_ON;
	/* fuse-overlayfs may link its markers. */
	if (S_ISREG(status->st_mode) && status->st_nlink > 1 && !layout_hidden_name(visit->name))
		list_add(names, { status->st_ino, text_copy(visit->path) });
	return WALK_ON;
}

static int by_inode(const void *a, const void *b)
{
	ino_t first = ((const struct name *)a)->inode, second = ((const struct name *)b)->inode;

	return (first > second) - (first < second);
}

/* Returns the files of which more than one name was found, and the directories above them. */
static struct words paths_to_copy(struct names *names)
{
	struct words paths = { 0 };

	if (names->count)
		qsort(names->items, names->count, sizeof *names->items, by_inode);
	list_each (name, names)
		if (name[1].inode == name->inode ||
		    (name > names->items && name[-1].inode == name->inode))
			for (const char *path = name->path; path[1]; path = path_parent(path))
				list_add(&paths, path + 1);
	words_sort(&paths);
	return paths;
}

static bool is_among(const char *path, const void *paths)
{
	return words_contain_sorted(paths, path);
}

int links_copy_up(const struct ext3 *ext3, int layer, const char *workspace, struct error *err)
{
	struct names names = { 0 };

	if (!ext3_may_have_hard_links(ext3))
		return 0;
	if (tree_walk(layer, ".", find_name, &names) < 0) {
		error_set_errno(err, "look for its hard links");
		return fail_advice(err, "check it with e2fsck -f, or add :ro");
	}

	const struct words paths = paths_to_copy(&names);

	if (!paths.count)
		return 0;

	auto_close int directory = open(workspace, O_LIST);
	auto_close int upper = directory < 0 ? -1 : openat(directory, WORKSPACE_UPPER, O_LIST);

	if (upper < 0)
		return fail_errno(err, "open %s", workspace);
	if (tree_copy_some(layer, upper, COPY_OWNERS, (struct copy_filter){ is_among, &paths },
			   err) < 0)
		return fail_advice(err,
				   "its files with several names need room in the scratch; set "
				   "BERTH_SCRATCH to a larger disk, or add :ro");
	return unchanged_note(directory) < 0 ? fail_errno(err, "write to %s", workspace) : 0;
}
