/* A squashfs as a file_tree. */
#include <limits.h>

#include "images/build/file_tree.h"
#include "images/squashfs/contents.h"
#include "runtime/base/text.h"

struct image_tree {
	struct file_tree tree;
	struct squashfs_reader *reader;
};

static struct squashfs_reader *find(struct file_tree *tree, const char *path, uint64_t *inode)
{
	struct squashfs_reader *reader = ((struct image_tree *)tree)->reader;

	return squashfs_find_path(reader, path, inode) < 0 ? NULL : reader;
}

static int get_status(struct file_tree *tree, const char *path, struct stat *status, char *target)
{
	uint64_t inode;
	struct squashfs_reader *reader = find(tree, path, &inode);

	return reader ? squashfs_stat(reader, inode, status, target) : -1;
}

static int list(struct file_tree *tree, const char *path, struct words *names)
{
	uint64_t inode;
	struct squashfs_reader *reader = find(tree, path, &inode);

	return reader ? squashfs_names(reader, inode, names) : -1;
}

static struct stream *open_file(struct file_tree *tree, const char *path, uint64_t size)
{
	uint64_t inode;
	struct squashfs_reader *reader = find(tree, path, &inode);

	(void)size;
	return reader ? squashfs_contents(reader, inode, path) : NULL;
}

struct file_tree *file_tree_of_image(struct squashfs *image, const char *name)
{
	struct image_tree *self = allocate_permanent(sizeof *self);

	*self = (struct image_tree){ { get_status, list, open_file, name },
				     squashfs_reader_new(image) };
	return &self->tree;
}
