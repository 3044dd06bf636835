#include "images/sources/slices.h"

#include "images/sources/squashfs_walk.h"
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
	bool is_whole, copies_links;
};

static int walk_directory(const struct slice *slice, struct squashfs_walk *walk, uint64_t directory,
			  unsigned depth, struct error *err)
{
	auto_block const struct block *block = squashfs_list(walk->reader, directory);
	const struct squashfs_listing *listing = block ? block->data : NULL;
	char *end = strchr(walk->path, 0);

	if (!listing)
		return squashfs_fail(walk->path, err);
	for (size_t i = 0; i < listing->count; i++) {
		const struct squashfs_child *child = &listing->children[i];

		if (squashfs_walk_step(walk, end, squashfs_name(listing, i), depth, err) < 0)
			return -1;
		if ((slice->is_whole || child->number / RUN_LENGTH % SLICES == slice->index) &&
		    squashfs_walk_emit(walk, child->inode, err) < 0)
			return -1;
		if (S_ISDIR(child->type) &&
		    walk_directory(slice, walk, child->inode, depth + 1, err) < 0)
			return -1;
	}
	return 0;
}

static int read_slice(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct slice *slice = layer->context;
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(slice->image);
	scoped(hard_links_free) struct hard_links links = { 0 };
	struct squashfs_walk walk = { reader, sink, .links = slice->copies_links ? NULL : &links,
				      .offers_inodes = !slice->is_whole };

	return walk_directory(slice, &walk, squashfs_root(slice->image), 0, err);
}

struct layers squashfs_slices(struct squashfs *image, const char *id)
{
	struct slice *slices = allocate_permanent(SLICES * sizeof *slices);
	struct layers layers = { 0 };

	for (unsigned i = 0; i < SLICES; i++) {
		slices[i] = (struct slice){ image, .index = i };
		list_add(&layers, { format("%s-slice%u", id, i), 0, read_slice, &slices[i] });
	}
	return layers;
}

int squashfs_read_whole(struct squashfs *image, struct entry_sink *sink, struct error *err)
{
	const struct slice all = { image, .is_whole = true, .copies_links = true };

	return read_slice(&(struct layer){ .context = &all }, sink, err);
}

int squashfs_read_with_links(struct squashfs *image, struct entry_sink *sink, struct error *err)
{
	const struct slice all = { image, .is_whole = true };

	return read_slice(&(struct layer){ .context = &all }, sink, err);
}
