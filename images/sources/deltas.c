#include "images/sources/deltas.h"

#include "images/sources/slices.h"
#include "images/sources/squashfs_walk.h"
#include "images/squashfs/contents.h"
#include "images/squashfs/parts.h"
#include "runtime/base/text.h"

#define NO_DIRECTORY UINT64_MAX

struct comparing {
	struct squashfs_walk walk;
	const struct comparison *comparison;
};

static bool is_compared(const struct squashfs_walk *walk, const char *name)
{
	const struct comparison *comparison = ((const struct comparing *)walk)->comparison;

	return comparison->only ? equal(name, comparison->only)
				: !comparison->left_out || !equal(name, comparison->left_out);
}

static int compare_directories(struct squashfs_walk *walk, uint64_t now, uint64_t before,
			       unsigned depth, struct error *err);

/* Either entry may be NULL. An inode that a delta has left alone keeps its reference. */
static int compare_entries(struct squashfs_walk *walk, const struct squashfs_child *now,
			   const struct squashfs_child *before, unsigned depth, struct error *err)
{
	struct layer_entry whiteout = { walk->path, .attributes.kind = ENTRY_WHITEOUT };

	if (!now)
		return walk->sink->take(walk->sink, &whiteout, NULL, err);
	if (before && before->inode == now->inode)
		return 0;
	if (squashfs_walk_emit(walk, now->inode, err) < 0)
		return -1;
	if (!S_ISDIR(now->type))
		return 0;
	return compare_directories(walk, now->inode,
				   before && S_ISDIR(before->type) ? before->inode : NO_DIRECTORY,
				   depth + 1, err);
}

static int compare_directories(struct squashfs_walk *walk, uint64_t now, uint64_t before,
			       unsigned depth, struct error *err)
{
	static const struct squashfs_listing empty;
	auto_block const struct block *new_block = squashfs_list(walk->reader, now);
	auto_block const struct block *old_block =
		before == NO_DIRECTORY ? NULL : squashfs_list(walk->reader, before);
	char *end = strchr(walk->path, 0);

	if (!new_block || (!old_block && before != NO_DIRECTORY))
		return squashfs_fail(walk->path, err);

	const struct squashfs_listing *new = new_block->data,
				      *old = old_block ? old_block->data : &empty;

	for (size_t i = 0, j = 0; i < new->count || j < old->count;) {
		int order = i == new->count ? 1
			    : j == old->count
				    ? -1
				    : strcmp(squashfs_name(new, i), squashfs_name(old, j));
		const char *name = order <= 0 ? squashfs_name(new, i) : squashfs_name(old, j);
		const struct squashfs_child *ours = order <= 0 ? &new->children[i++] : NULL,
					    *theirs = order >= 0 ? &old->children[j++] : NULL;

		if (depth == 0 && !is_compared(walk, name))
			continue;
		if (squashfs_walk_step(walk, end, name, depth, err) < 0 ||
		    compare_entries(walk, ours, theirs, depth, err) < 0)
			return -1;
	}
	return 0;
}

static int read_changes(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct comparison *comparison = layer->context;
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(comparison->image);
	scoped(hard_links_free) struct hard_links links = { 0 };
	struct comparing self = { { reader, sink, .links = &links, .offers_inodes = true },
				  comparison };

	return compare_directories(
		&self.walk, squashfs_root(comparison->image),
		comparison->lower ? squashfs_root(comparison->lower) : NO_DIRECTORY, 0, err);
}

struct layer comparison_layer(struct comparison comparison, const char *id)
{
	struct comparison *kept = allocate_permanent(sizeof *kept);

	*kept = comparison;
	return (struct layer){ format("%s-delta", id), 0, read_changes, kept };
}

/* A stranger's delta could claim any name for the part below it, so the id has the inode too. */
static const char *id_of_lower_part(const struct squashfs *image, size_t index)
{
	return format("%s-%jx", squashfs_lower_name(squashfs_part(image, index + 1)),
		      (uintmax_t)backing_file_inode(squashfs_file(squashfs_part(image, index))));
}

struct layers parts_as_layers(struct squashfs *image, const char *id)
{
	size_t count = squashfs_part_count(image);
	struct layers layers = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *name = i + 1 < count ? id_of_lower_part(image, i) : id;

		if (i == 0)
			layers = squashfs_slices(squashfs_part(image, 0), name);
		else
			list_add(&layers, comparison_layer(
						  (struct comparison){
							  .image = squashfs_part(image, i),
							  .lower = squashfs_part(image, i - 1) },
						  name));
	}
	return layers;
}
