/* A file_tree without the files that rules like those of .dockerignore exclude. */
#include <limits.h>

#include "images/build/file_tree.h"
#include "runtime/base/path.h"

struct filtered_tree {
	struct file_tree tree;
	struct file_tree *inner;
	const char *top;
	struct ignore_rules rules;
};

static int list(struct file_tree *tree, const char *path, struct words *names)
{
	struct file_tree *inner = ((struct filtered_tree *)tree)->inner;

	return inner->list(inner, path, names);
}

static struct stream *open_file(struct file_tree *tree, const char *path, uint64_t size)
{
	struct file_tree *inner = ((struct filtered_tree *)tree)->inner;

	return inner->open(inner, path, size);
}

static bool has_included_entry(struct file_tree *tree, const char *directory)
{
	char path[PATH_MAX], target[PATH_MAX];
	struct words names;
	struct stat status;

	if (list(tree, directory, &names) < 0)
		return false;
	list_each (name, &names)
		if (snprintf(path, sizeof path, "%s/%s", directory, *name) < PATH_MAX &&
		    tree->stat(tree, path, &status, target) == 0)
			return true;
	return false;
}

/* An excluded directory stays if a later rule brings back something in it. */
static int get_status(struct file_tree *tree, const char *path, struct stat *status, char *target)
{
	struct filtered_tree *self = (struct filtered_tree *)tree;
	const char *relative = *self->top ? path_below(path, self->top) : path;
	bool is_excluded = relative && ignore_excludes(&self->rules, relative);

	if (is_excluded && !ignore_may_include_below(&self->rules, relative))
		return errno = ENOENT, -1;
	if (self->inner->stat(self->inner, path, status, target) < 0)
		return -1;
	if (is_excluded && !(S_ISDIR(status->st_mode) && has_included_entry(tree, path)))
		return errno = ENOENT, -1;
	return 0;
}

struct file_tree *file_tree_filtered(struct file_tree *inner, const char *top,
				     const struct ignore_rules *rules)
{
	if (!rules->count)
		return inner;

	struct filtered_tree *self = allocate_permanent(sizeof *self);

	*self = (struct filtered_tree){
		{ get_status, list, open_file, inner->name }, inner, top, *rules
	};
	return &self->tree;
}
