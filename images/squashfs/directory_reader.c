/* Lists the directories of a squashfs, and finds names in them. */
#include <limits.h>
#include <sqfs/dir.h>

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"
#include "images/squashfs/reader_state.h"
#include "runtime/base/text.h"

static bool is_safe_name(const sqfs_dir_entry_t *entry)
{
	const char *name = (const char *)entry->name;

	return entry->size < NAME_MAX && strcspn(name, "/") == entry->size + 1U &&
	       !equal(name, ".") && !equal(name, "..");
}

static int collect_children(struct squashfs_reader *reader, sqfs_readdir_state_t *state,
			    FILE *children, FILE *names)
{
	for (size_t count = 0; count < LAYER_ENTRIES_MAX; count++) {
		auto_free sqfs_dir_entry_t *entry = NULL;
		struct squashfs_child child = { .name_offset = (uint32_t)ftell(names) };
		int result = sqfs_meta_reader_readdir(reader->directories, state, &entry,
						      &child.number, &child.inode);

		if (result > 0)
			return 0;
		if (result < 0 || !is_safe_name(entry))
			break;
		child.type = reader_inode_type(entry->type);
		if (fwrite(&child, sizeof child, 1, children) != 1 ||
		    fwrite(entry->name, entry->size + 2U, 1, names) != 1)
			break;
	}
	reader_reset_tables(reader);
	return corrupt();
}

static int load_listing(void *context, struct block *block)
{
	const struct load_request *request = context;
	auto_free char *children = NULL;
	auto_free char *names = NULL;
	size_t children_size = 0, names_size = 0;
	auto_fclose FILE *children_stream = open_memstream(&children, &children_size);
	auto_fclose FILE *names_stream = open_memstream(&names, &names_size);
	sqfs_inode_generic_t inode;
	sqfs_readdir_state_t state;

	if (!children_stream || !names_stream ||
	    reader_read_inode(request->reader, request->where, &inode) < 0)
		return -1;
	if (sqfs_readdir_state_init(&state, &request->reader->image->super, &inode) != 0)
		return errno = ENOTDIR, -1;
	if (collect_children(request->reader, &state, children_stream, names_stream) < 0 ||
	    fflush(children_stream) != 0 || fflush(names_stream) != 0)
		return -1;

	struct squashfs_listing *listing;

	block->size = sizeof *listing + children_size + names_size;
	block->data = listing = allocate(block->size);
	listing->count = children_size / sizeof *listing->children;
	memcpy(mempcpy(listing->children, children, children_size), names, names_size);
	return 0;
}

const struct block *squashfs_list(struct squashfs_reader *reader, uint64_t directory)
{
	struct load_request request = { .reader = reader_of_inode(reader, directory),
					.where = directory };

	return block_get(reader->image->tables, (struct block_key){ directory, KEY_LISTING },
			 load_listing, &request);
}

int squashfs_names(struct squashfs_reader *reader, uint64_t directory, struct words *names)
{
	auto_block const struct block *block = squashfs_list(reader, directory);
	const struct squashfs_listing *listing = block ? block->data : NULL;

	*names = (struct words){ 0 };
	for (size_t i = 0; listing && i < listing->count; i++)
		list_add(names, text_copy(squashfs_name(listing, i)));
	return listing ? 0 : -1;
}

int squashfs_find(struct squashfs_reader *reader, uint64_t directory, const char *name,
		  uint64_t *inode)
{
	auto_block const struct block *block = squashfs_list(reader, directory);

	if (!block)
		return -1;

	const struct squashfs_listing *listing = block->data;

	for (size_t low = 0, high = listing->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = strcmp(name, squashfs_name(listing, middle));

		if (order == 0) {
			*inode = listing->children[middle].inode;
			return 0;
		}
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return errno = ENOENT, -1;
}

int squashfs_find_path(struct squashfs_reader *reader, const char *path, uint64_t *inode)
{
	*inode = squashfs_root(reader->image);
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		char name[NAME_MAX + 1] = "";

		if ((length = strcspn(path, "/")) > NAME_MAX)
			return errno = ENAMETOOLONG, -1;
		if (squashfs_find(reader, *inode, memcpy(name, path, length), inode) < 0)
			return -1;
	}
	return 0;
}
