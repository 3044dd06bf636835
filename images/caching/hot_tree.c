#include "images/caching/hot_tree.h"

#include <limits.h>
#include <sys/param.h>

#include "images/caching/pacing.h"
#include "images/io/advice.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/sources/inodes.h"
#include "runtime/base/text.h"

#define DISK_BLOCK (4 * KIB)
#define WRITE_BEHIND_BYTES MIB
/* An overlay hides this whiteout. It keeps a cleaner that deletes old files from its directory. */
#define PLACEHOLDER ".berth-placeholder"

struct names_of_file {
	const char *first;
	nlink_t count;
};

struct search {
	struct squashfs_reader *reader;
	const struct inode_set *inodes;
	struct names_of_file *names; /* for each item of inodes */
	struct hot_tree found;
	size_t entries_seen;
	char path[PATH_MAX];
};

/* In a damaged or hostile directory, a lookup may find another entry than the listing shows. */
static bool is_found_by_name(struct search *self, uint64_t directory, const char *name,
			     uint64_t inode)
{
	uint64_t found;

	return squashfs_find(self->reader, directory, name, &found) == 0 && found == inode;
}

static void add_name(struct search *self, uint64_t inode, struct names_of_file *names)
{
	const char *path = text_copy(self->path);

	list_add(&self->found.files, { path, inode, names->first });
	names->first = names->first ? names->first : path;
	names->count++;
}

static void search_directory(struct search *self, uint64_t directory, unsigned depth)
{
	auto_block const struct block *block = squashfs_list(self->reader, directory);
	const struct squashfs_listing *listing = block ? block->data : NULL;
	char *end = strchr(self->path, 0);
	struct error ignored;

	pacing_yield();
	for (size_t i = 0; listing && i < listing->count && self->entries_seen < LAYER_ENTRIES_MAX;
	     i++, self->entries_seen++) {
		const struct squashfs_child *child = &listing->children[i];
		const char *name = squashfs_name(listing, i);
		long index = S_ISREG(child->type) ? inode_set_find(self->inodes, child->inode) : -1;
		size_t files = self->found.files.count;

		if ((index < 0 && !S_ISDIR(child->type)) ||
		    (i && strcmp(squashfs_name(listing, i - 1), name) >= 0) ||
		    !is_found_by_name(self, directory, name, child->inode) ||
		    path_step_down(self->path, end, name, depth, &ignored) < 0)
			continue;
		if (index >= 0) {
			add_name(self, child->inode, &self->names[index]);
			continue;
		}
		search_directory(self, child->inode, depth + 1);
		if (self->found.files.count > files)
			list_add(&self->found.directories,
				 { text_copy(self->path), .inode = child->inode });
	}
	*end = 0;
}

struct hot_tree hot_tree_find(struct squashfs *image, const struct inode_set *inodes)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	auto_free struct names_of_file *names = allocate(inodes->count * sizeof *names);
	struct search search = { reader, inodes, .names = names };
	struct stat status;

	search_directory(&search, squashfs_root(image), 0);

	struct hot_tree tree = { .directories = search.found.directories,
				 .bytes = search.found.directories.count * DISK_BLOCK };

	list_each (file, &search.found.files) {
		/* With only some of its names, a file would no longer be linked to the others. */
		if (squashfs_stat(reader, file->inode, &status, NULL) < 0 ||
		    !S_ISREG(status.st_mode) ||
		    status.st_nlink != names[inode_set_find(inodes, file->inode)].count)
			continue;
		list_add(&tree.files, *file);
		tree.bytes += file->same_as ? 0 : roundup((uint64_t)status.st_size, DISK_BLOCK);
	}
	return tree;
}

struct writing {
	const struct hot_tree *tree;
	struct squashfs *image;
	int root;
	atomic_size_t next_file;
};

static bool has_attributes(int root, const char *path, const struct stat *wanted)
{
	struct stat status;

	return fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       status.st_mode == shown_mode(wanted->st_mode) &&
	       memcmp(&status.st_mtim, &wanted->st_mtim, sizeof status.st_mtim) == 0 &&
	       (S_ISDIR(status.st_mode) || status.st_size == wanted->st_size);
}

/* The mode comes last, so that a file that was cut off can still be written. */
static int set_attributes(int root, const char *path, const struct stat *wanted)
{
	if (utimensat(root, path, (struct timespec[]){ wanted->st_atim, wanted->st_mtim }, 0) < 0 ||
	    fchmodat(root, path, shown_mode(wanted->st_mode) & ALLPERMS, 0) < 0)
		return -1;
	/* An old XFS silently changes a time after 2038. */
	return has_attributes(root, path, wanted) ? 0 : (errno = ERANGE, -1);
}

/* Returns the position at which the last of the file's own blocks ends, or 0. */
static uint64_t end_of_blocks(struct squashfs *image, struct squashfs_reader *reader,
			      uint64_t inode, uint64_t size)
{
	uint64_t whole = size - size % squashfs_block_size(image);
	struct squashfs_piece piece;

	if (!whole || squashfs_locate(reader, inode, whole - 1, &piece) < 0)
		return 0;

	struct extent last = squashfs_block_extent(piece.stored);

	return last.start + last.size;
}

static void read_ahead(const struct squashfs *image, uint64_t position, uint64_t end,
		       uint64_t *advised)
{
	const struct backing_file *file =
		squashfs_file(squashfs_part(image, position >> PART_SHIFT));
	uint64_t offset = backing_file_offset(file);

	if (end && backing_file_descriptor(file) >= 0)
		advise_ahead(backing_file_descriptor(file), offset + WITHIN_PART(position),
			     offset + WITHIN_PART(end), advised);
}

/* Returns 1 if the image cannot be read, and -1 with errno if the copy cannot be written. */
static int append_contents(struct squashfs *image, struct squashfs_reader *reader, uint64_t inode,
			   uint64_t size, int fd)
{
	uint64_t end = end_of_blocks(image, reader, inode, size), advised = 0, unflushed = 0;
	off_t written = lseek(fd, 0, SEEK_END);
	struct squashfs_piece piece;

	for (uint64_t at = (uint64_t)MAX(written, 0); at < size; at += piece.size) {
		pacing_yield();
		if (squashfs_locate(reader, inode, at, &piece) == 0 && at + piece.size < size)
			read_ahead(image, piece.stored.where, end, &advised);
		if (squashfs_read(reader, inode, at, &piece) < 0 || !piece.size)
			return 1;

		auto_block const struct block *held = piece.block;

		if (piece.data && write_all_at(fd, piece.data, piece.size, at) < 0)
			return -1;
		progress_add(piece.size);
		unflushed += piece.size;
		if (unflushed < WRITE_BEHIND_BYTES && at + piece.size < size)
			continue;
		if (pacing_write_behind(fd, unflushed) < 0)
			return -1;
		unflushed = 0;
	}
	return ftruncate(fd, (off_t)size);
}

static int write_file(const struct writing *self, struct squashfs_reader *reader,
		      const struct hot_entry *file)
{
	struct stat wanted;

	if (squashfs_stat(reader, file->inode, &wanted, NULL) < 0)
		return -1;
	if (has_attributes(self->root, file->path, &wanted))
		return 0;

	auto_close int fd = openat(self->root, file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int result = fd < 0 ? -1
			    : append_contents(self->image, reader, file->inode,
					      (uint64_t)wanted.st_size, fd);

	if (result > 0 || (result == 0 && set_attributes(self->root, file->path, &wanted) < 0))
		return unlinkat(self->root, file->path, 0);
	return result;
}

static int write_files(void *context, size_t thread, struct error *err)
{
	struct writing *self = context;
	const struct hot_entries *files = &self->tree->files;
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(self->image);

	(void)thread;
	for (size_t i; !workers_cancelled() && (i = self->next_file++) < files->count;)
		if (!files->items[i].same_as && write_file(self, reader, &files->items[i]) < 0)
			return fail_errno(err, "write /%s", files->items[i].path);
	return pacing_flush() < 0 ? fail_errno(err, "write the files") : 0;
}

static int finish_directory(struct squashfs_reader *reader, int root, const struct hot_entry *entry)
{
	auto_close int fd = openat(root, entry->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat wanted;
	uint64_t taken;

	pacing_yield();
	/* Before Linux 5.8 a user cannot make a whiteout. */
	if (squashfs_find(reader, entry->inode, PLACEHOLDER, &taken) < 0 && errno == ENOENT)
		mknodat(fd, PLACEHOLDER, S_IFCHR, 0);
	return squashfs_stat(reader, entry->inode, &wanted, NULL) < 0
		       ? -1
		       : set_attributes(root, entry->path, &wanted);
}

int hot_tree_write(const struct hot_tree *tree, struct squashfs *image, int root, size_t threads,
		   struct error *err)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	struct writing self = { tree, image, .root = root };

	for (size_t i = tree->directories.count; i--; pacing_yield())
		if (mkdirat(root, tree->directories.items[i].path, 0700) < 0 && errno != EEXIST)
			return fail_errno(err, "make /%s", tree->directories.items[i].path);
	if (workers_run(threads, threads, write_files, &self, err) < 0)
		return -1;
	list_each (file, &tree->files)
		if (file->same_as && linkat(root, file->same_as, root, file->path, 0) < 0 &&
		    errno != EEXIST && errno != ENOENT)
			return fail_errno(err, "link /%s", file->path);
	list_each (directory, &tree->directories)
		if (finish_directory(reader, root, directory) < 0)
			return fail_errno(err, "finish /%s", directory->path);
	return 0;
}
