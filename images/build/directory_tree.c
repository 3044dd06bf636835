/* A directory on the host as a file_tree, without the files that its .dockerignore excludes. */
#include <limits.h>

#include "images/build/file_tree.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define IGNORE_FILE_MAX MIB

struct directory_tree {
	struct file_tree tree;
	int top;
};

static int list(struct file_tree *tree, const char *path, struct words *names)
{
	auto_close int fd = root_open(((struct directory_tree *)tree)->top, *path ? path : "/",
				      O_PATH | O_DIRECTORY);

	return fd < 0 ? -1 : directory_names(fd, ".", names);
}

static int get_status(struct file_tree *tree, const char *path, struct stat *status, char *target)
{
	struct directory_tree *self = (struct directory_tree *)tree;
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : *path ? path : ".";
	auto_free char *parent = strndup(path, slash ? (size_t)(slash - path) : 0);
	auto_close int fd =
		root_open(self->top, parent && *parent ? parent : "/", O_PATH | O_DIRECTORY);

	if (fd < 0 || fstatat(fd, name, status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	status->st_uid = status->st_gid = 0;

	ssize_t length = S_ISLNK(status->st_mode) ? readlinkat(fd, name, target, PATH_MAX - 1) : 0;

	if (length < 0)
		return -1;
	target[length] = 0;
	return 0;
}

static struct stream *open_file(struct file_tree *tree, const char *path, uint64_t size)
{
	auto_close int fd =
		root_open(((struct directory_tree *)tree)->top, path, O_RDONLY | O_NONBLOCK);

	return fd < 0 ? NULL : stream_from_file(fd, 0, size);
}

struct file_tree *file_tree_of_directory(const char *path, const char *ignore_file,
					 struct error *err)
{
	struct directory_tree *self = allocate_permanent(sizeof *self);
	struct ignore_rules rules;
	char *text = "";

	*self = (struct directory_tree){ { get_status, list, open_file, path },
					 .top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };
	if (self->top < 0)
		return error_set_errno(err, "open %s", path), NULL;
	if (ignore_file && user_text_read(ignore_file, IGNORE_FILE_MAX, &text, err) < 0)
		return NULL;
	if (ignore_parse(text, &rules, err) < 0)
		return error_set(err, "%s, %s", ignore_file, text_copy(err->text)), NULL;
	return file_tree_filtered(&self->tree, "", &rules);
}
