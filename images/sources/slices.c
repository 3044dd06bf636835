#include "images/sources/slices.h"

#include <limits.h>

#include "images/io/progress.h"
#include "images/sources/inodes.h"
#include "images/squashfs/contents.h"
#include "runtime/base/text.h"

/*
 * The number of slices is fixed, so that the result is the same on any node. Files are assigned by
 * inode number, which keeps hard links together, and in runs, because neighbours share fragment
 * blocks.
 */
enum { SLICES = 8, RUN_LENGTH = 128 };

struct slice {
	struct squashfs *image;
	unsigned index;
	bool is_whole;
};

struct walk {
	const struct slice *slice;
	struct squashfs_reader *reader;
	struct entry_sink *sink;
	struct hard_links links;
	size_t entries_seen;
	char path[PATH_MAX], target[PATH_MAX];
};

static int emit_entry(struct walk *walk, uint64_t inode, struct error *err)
{
	struct stat status;

	if (squashfs_stat(walk->reader, inode, &status, walk->target) < 0)
		return squashfs_fail(walk->path, err);

	struct layer_entry entry =
		entry_from_status(walk->slice->is_whole ? NULL : &walk->links, walk->path, &status);
	auto_stream struct stream *contents =
		entry.attributes.kind == ENTRY_FILE
			? stream_with_progress(squashfs_contents(walk->reader, inode, walk->path))
			: NULL;

	if (S_ISLNK(status.st_mode))
		entry.target = walk->target;
	return walk->sink->take(walk->sink, &entry, contents, err);
}

static int walk_directory(struct walk *walk, uint64_t directory, unsigned depth, struct error *err)
{
	auto_block const struct block *block = squashfs_list(walk->reader, directory);
	const struct squashfs_listing *listing = block ? block->data : NULL;
	char *end = strchr(walk->path, 0);

	if (!listing)
		return squashfs_fail(walk->path, err);
	for (size_t i = 0; i < listing->count; i++) {
		const struct squashfs_child *child = &listing->children[i];
		const char *name = squashfs_name(listing, i);

		/* These limits also stop a directory that contains itself. */
		if (depth >= PATH_DEPTH_MAX ||
		    (size_t)(end - walk->path) + strlen(name) + 2 > PATH_MAX ||
		    ++walk->entries_seen > LAYER_ENTRIES_MAX)
			return fail(err,
				    "it is past the limit of %d entries, %d levels or %d bytes in "
				    "a path",
				    LAYER_ENTRIES_MAX, PATH_DEPTH_MAX, PATH_MAX - 2);
		stpcpy(stpcpy(end, depth ? "/" : ""), name);
		if ((walk->slice->is_whole ||
		     child->number / RUN_LENGTH % SLICES == walk->slice->index) &&
		    emit_entry(walk, child->inode, err) < 0)
			return -1;
		if (S_ISDIR(child->type) && walk_directory(walk, child->inode, depth + 1, err) < 0)
			return -1;
	}
	return 0;
}

static int read_slice(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct slice *slice = layer->context;
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(slice->image);
	struct walk walk = { .slice = slice, .reader = reader, .sink = sink };
	int result = walk_directory(&walk, squashfs_root(slice->image), 0, err);

	hard_links_free(&walk.links);
	return result;
}

struct layers squashfs_slices(struct squashfs *image, const char *id)
{
	struct slice *slices = allocate_permanent(SLICES * sizeof *slices);
	struct layers layers = { 0 };

	for (unsigned i = 0; i < SLICES; i++) {
		slices[i] = (struct slice){ image, i, false };
		list_add(&layers, { format("%s-slice%u", id, i), 0, read_slice, &slices[i] });
	}
	return layers;
}

int squashfs_read_whole(struct squashfs *image, struct entry_sink *sink, struct error *err)
{
	return read_slice(&(struct layer){ .context = &(struct slice){ image, .is_whole = true } },
			  sink, err);
}
