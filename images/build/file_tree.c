#include "images/build/file_tree.h"

#include <fnmatch.h>
#include <limits.h>

#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { LINKS_MAX = 40 };

const char *file_tree_resolve(struct file_tree *tree, const char *path)
{
	const char *reached = "/";
	char target[PATH_MAX];
	struct stat status;

	for (unsigned links = 0; *(path += strspn(path, "/"));) {
		const char *name = text_before(path, "/"), *next = path_normal(reached, name);
		int result = tree->stat(tree, next + 1, &status, target);

		path += strlen(name);
		if (result < 0 && errno != ENOENT)
			return NULL;
		if (result < 0 || !S_ISLNK(status.st_mode)) {
			reached = next;
			continue;
		}
		if (++links > LINKS_MAX)
			return errno = ELOOP, NULL;
		reached = *target == '/' ? "/" : reached;
		path = format("%s/%s", target, path);
	}
	return reached + 1;
}

int file_tree_stat(struct file_tree *tree, const char *path, struct stat *status)
{
	const char *real = file_tree_resolve(tree, path);
	char target[PATH_MAX];

	return real ? tree->stat(tree, real, status, target) : -1;
}

static void add_matches(struct file_tree *tree, const char *directory, const char *pattern,
			struct words *found)
{
	const char *real = file_tree_resolve(tree, directory);
	struct words names = words_of(pattern);
	char target[PATH_MAX];
	struct stat status;

	if (!real || (strpbrk(pattern, "*?[\\") && tree->list(tree, real, &names) < 0))
		return;
	list_each (name, &names)
		if (fnmatch(pattern, *name, 0) == 0 &&
		    tree->stat(tree, path_normal(format("/%s", real), *name) + 1, &status,
			       target) == 0)
			list_add(found, path_join(directory, *name));
}

/* Adds all the directories below those in the list. It follows no link, so it ends. */
static void add_subdirectories(struct file_tree *tree, struct words *paths)
{
	json_t *seen = json_permanent(json_object());
	char target[PATH_MAX];
	struct stat status;

	list_each (path, paths)
		json_object_set_new_nocheck(seen, *path, json_true());
	for (size_t i = 0; i < paths->count; i++) {
		const char *directory = paths->items[i], *real = file_tree_resolve(tree, directory);
		struct words names;

		if (!real || tree->list(tree, real, &names) < 0)
			continue;
		list_each (name, &names) {
			const char *path = path_join(directory, *name);

			if (!json_object_get(seen, path) &&
			    tree->stat(tree, path_normal(format("/%s", real), *name) + 1, &status,
				       target) == 0 &&
			    S_ISDIR(status.st_mode))
				list_add(paths, path);
		}
	}
	words_sort(paths);
}

struct words file_tree_glob(struct file_tree *tree, const char *pattern)
{
	struct words components = text_split(path_normal("/", pattern) + 1, '/');
	struct words paths = words_of("/");

	list_each (component, &components) {
		struct words found = { 0 };

		if (component + 1 < components.items + components.count &&
		    equal(*component, "**")) {
			add_subdirectories(tree, &paths);
			continue;
		}
		list_each (path, &paths)
			add_matches(tree, *path, *component, &found);
		paths = found;
	}
	return paths;
}
