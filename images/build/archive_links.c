#include "images/build/archive_links.h"

#include <limits.h>

#include "images/build/file_tree.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct link_tree {
	struct file_tree tree;
	const json_t *links;
};

static int find_link(struct file_tree *tree, const char *path, struct stat *status, char *target)
{
	const char *found = json_text_at(((struct link_tree *)tree)->links, path);

	if (!found)
		return errno = ENOENT, -1;
	status->st_mode = S_IFLNK;
	snprintf(target, PATH_MAX, "%s", found);
	return 0;
}

static bool has_linked_parent(const json_t *links, const char *path)
{
	char parent[PATH_MAX];

	snprintf(parent, sizeof parent, "%s", path);
	for (char *slash; (slash = strrchr(parent, '/'));) {
		*slash = 0;
		if (json_object_get(links, parent))
			return true;
	}
	return false;
}

const char *archive_links_follow(json_t *links, const struct layer_entry *entry)
{
	struct link_tree tree = { { .stat = find_link }, links };
	const char *path = entry->path;

	if (has_linked_parent(links, path)) {
		const char *parent = file_tree_resolve(&tree.tree, path_parent(path));

		if (!parent)
			return NULL;
		path = path_normal(format("/%s", parent), path_name(path)) + 1;
	}
	if (entry->attributes.kind == ENTRY_SYMLINK)
		json_object_set_new_nocheck(links, path, json_string_nocheck(entry->target));
	else
		json_object_del(links, path);
	return path;
}
