#include "images/squashfs/tables.h"

#include <sqfs/dir_writer.h>
#include <sqfs/error.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_writer.h>
#include <string.h>
#include <sys/param.h>

#include "images/io/progress.h"

#define NONE UINT32_MAX

struct tables {
	const struct tree_to_write *tree;
	sqfs_meta_writer_t *inodes;
	sqfs_dir_writer_t *listings;
	uint32_t numbered;
};

/* A node whose inode has been written to the table. */
struct written {
	const struct node *node;
	uint64_t reference;
	uint32_t number;
};

/*
 * libsquashfs copies a file's block sizes to the stack, which a file of 256 GiB overflows. They
 * follow the inode in the table, so they are added separately. Every host is little-endian.
 */
static int append_inode(sqfs_meta_writer_t *table, sqfs_inode_generic_t *inode)
{
	bool is_file =
		inode->base.type == SQFS_INODE_FILE || inode->base.type == SQFS_INODE_EXT_FILE;
	size_t sizes = is_file ? inode->payload_bytes_used : 0;

	inode->payload_bytes_used -= (sqfs_u32)sizes;

	int result = sqfs_meta_writer_write_inode(table, inode);

	return result || !sizes ? result : sqfs_meta_writer_append(table, inode->extra, sizes);
}

/* Frees inode. */
static int write_inode(struct tables *self, sqfs_inode_generic_t *inode, struct written *written)
{
	const struct attributes *attributes = &written->node->attributes;
	sqfs_u64 block;
	sqfs_u32 offset;

	inode->base.mode = attributes->mode;
	inode->base.mod_time = (sqfs_u32)MIN(MAX(attributes->seconds, 0), UINT32_MAX);
	inode->base.inode_number = written->number;
	inode->base.uid_idx = owner_ids_find(self->tree->ids, attributes->uid);
	inode->base.gid_idx = owner_ids_find(self->tree->ids, attributes->gid);
	sqfs_meta_writer_get_position(self->inodes, &block, &offset);
	written->reference =
		(self->tree->base ? self->tree->base->first_reference : 0) + (block << 16 | offset);

	int result = append_inode(self->inodes, inode);

	free(inode);
	return result;
}

static sqfs_inode_generic_t *new_inode(SQFS_INODE_TYPE type, size_t payload)
{
	sqfs_inode_generic_t *inode = allocate(sizeof *inode + payload);

	inode->base.type = (sqfs_u16)type;
	inode->payload_bytes_available = inode->payload_bytes_used = (sqfs_u32)payload;
	return inode;
}

static sqfs_inode_generic_t *file_inode(const struct packed_file *file)
{
	size_t count = packed_block_count(file);
	bool in_fragment = file->size && packed_in_fragment(file);
	sqfs_inode_generic_t *inode = new_inode(SQFS_INODE_EXT_FILE, count * sizeof(sqfs_u32));

	inode->data.file_ext = (sqfs_inode_file_ext_t){
		.blocks_start = count ? file->start : 0,
		.file_size = file->size,
		.nlink = file->links,
		.fragment_idx = in_fragment ? file->fragment->index : NONE,
		.fragment_offset = in_fragment ? (sqfs_u32)file->start : 0,
		.xattr_idx = NONE,
	};
	for (size_t i = 0; i < count; i++)
		if (!(inode->extra[i] = file->blocks[i].size_and_flag))
			inode->data.file_ext.sparse +=
				MIN(PACK_BLOCK_SIZE, file->size - i * PACK_BLOCK_SIZE);
	sqfs_inode_make_basic(inode);
	return inode;
}

static int write_file(struct tables *self, struct written *written)
{
	const struct node *node = written->node;
	struct packed_file *file = &self->tree->layers[node->layer].files[node->attributes.number];
	int result = 0;

	if (!file->inode_number) {
		file->inode_number = written->number = ++self->numbered;
		result = write_inode(self, file_inode(file), written);
		file->inode_reference = written->reference;
	}
	*written = (struct written){ node, file->inode_reference, file->inode_number };
	return result;
}

static int write_special(struct tables *self, struct written *written)
{
	const char *target = written->node->target;
	size_t length = target ? strlen(target) : 0;
	sqfs_inode_generic_t *inode =
		new_inode(target ? SQFS_INODE_SLINK : SQFS_INODE_FIFO, length);

	if (target) {
		inode->data.slink = (sqfs_inode_slink_t){ 1, (sqfs_u32)length };
		memcpy(inode->extra, target, length);
	} else {
		inode->data.ipc.nlink = 1;
	}
	written->number = ++self->numbered;
	return write_inode(self, inode, written);
}

static int write_device(struct tables *self, struct written *written)
{
	const struct attributes *attributes = &written->node->attributes;
	sqfs_inode_generic_t *inode = new_inode(
		attributes->device_type == S_IFBLK ? SQFS_INODE_BDEV : SQFS_INODE_CDEV, 0);

	inode->data.dev = (sqfs_inode_dev_t){ 1, attributes->device };
	written->number = ++self->numbered;
	return write_inode(self, inode, written);
}

static mode_t type_of(const struct node *node)
{
	return node->attributes.kind == ENTRY_DEVICE ? node->attributes.device_type
						     : entry_file_type(&node->attributes);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct written *)a)->node->name,
		      ((const struct written *)b)->node->name);
}

/* Only a delta keeps devices, for the later steps of its build and for an export. */
static struct written *sorted_children(const struct node *directory, bool is_delta, size_t *count)
{
	*count = 0;
	node_each_child (child, directory)
		++*count;

	struct written *children = allocate(*count * sizeof *children);

	*count = 0;
	node_each_child (child, directory)
		if (child->attributes.kind != ENTRY_DEVICE || (is_delta && type_of(child)))
			children[(*count)++].node = child;
	qsort(children, *count, sizeof *children, compare_names);
	return children;
}

static int write_listing(struct tables *self, struct written *directory, uint32_t parent,
			 const struct written *children, size_t count)
{
	int result = sqfs_dir_writer_begin(self->listings, 0);
	uint32_t links = 2;

	for (const struct written *child = children; !result && child < children + count; child++) {
		links += child->node->attributes.kind == ENTRY_DIRECTORY;
		result =
			sqfs_dir_writer_add_entry(self->listings, child->node->name, child->number,
						  child->reference, (sqfs_u16)type_of(child->node));
	}
	if (result || (result = sqfs_dir_writer_end(self->listings)))
		return result;

	sqfs_inode_generic_t *inode = sqfs_dir_writer_create_inode(self->listings, 0, NONE, parent);

	if (!inode)
		return SQFS_ERROR_ALLOC;
	/* libsquashfs counts every entry as a link, but Unix counts only subdirectories. */
	*(inode->base.type == SQFS_INODE_DIR ? &inode->data.dir.nlink
					     : &inode->data.dir_ext.nlink) = links;
	return write_inode(self, inode, directory);
}

static bool is_only_referred_to(const struct node *node)
{
	return node->attributes.kind == ENTRY_DIRECTORY ? node_is_unchanged(node) : node->is_lower;
}

static int write_other(struct tables *self, struct written *written)
{
	enum entry_kind kind = written->node->attributes.kind;

	return kind == ENTRY_FILE     ? write_file(self, written)
	       : kind == ENTRY_DEVICE ? write_device(self, written)
				      : write_special(self, written);
}

/* Subdirectories are written first, so that the inodes of one directory's files are adjacent. */
static int write_directory(struct tables *self, struct written *directory, uint32_t parent)
{
	size_t count;
	auto_free struct written *children =
		sorted_children(directory->node, self->tree->base, &count);
	int result = 0;

	directory->number = ++self->numbered;
	for (struct written *child = children; !result && child < children + count; child++)
		if (is_only_referred_to(child->node))
			*child = (struct written){ child->node, child->node->attributes.lower_inode,
						   child->node->attributes.number };
		else if (child->node->attributes.kind == ENTRY_DIRECTORY)
			result = write_directory(self, child, directory->number);
	for (struct written *child = children; !result && child < children + count; child++)
		if (child->node->attributes.kind != ENTRY_DIRECTORY && !child->node->is_lower)
			result = write_other(self, child);
	progress_add(0);
	/* By convention, the root's parent is one past the last inode number. */
	return result ? result
		      : write_listing(self, directory, parent ? parent : self->numbered + 1,
				      children, count);
}

int tables_write_tree(const struct tree_to_write *tree, sqfs_file_t *file,
		      sqfs_compressor_t *compressor, sqfs_super_t *super)
{
	auto_sqfs sqfs_meta_writer_t *inodes = sqfs_meta_writer_create(file, compressor, 0);
	auto_sqfs sqfs_meta_writer_t *directories =
		sqfs_meta_writer_create(file, compressor, SQFS_META_WRITER_KEEP_IN_MEMORY);
	auto_sqfs sqfs_dir_writer_t *listings = sqfs_dir_writer_create(directories, 0);
	struct tables self = { tree, inodes, listings,
			       .numbered = tree->base ? tree->base->inode_count : 0 };
	struct written top = { .node = tree->root };
	int result;

	if (!inodes || !directories || !listings)
		return SQFS_ERROR_ALLOC;
	super->inode_table_start = file->get_size(file);
	if ((result = write_directory(&self, &top, 0)) ||
	    (result = sqfs_meta_writer_flush(inodes)) ||
	    (result = sqfs_meta_writer_flush(directories)))
		return result;
	super->root_inode_ref = top.reference;
	super->inode_count = self.numbered;
	super->directory_table_start = file->get_size(file);
	return sqfs_meta_write_write_to_file(directories);
}
