#include "images/build/delta_writer.h"

#include <limits.h>
#include <string.h>

#include "images/index/steps.h"
#include "images/io/anonymous_file.h"
#include "images/sif/write.h"
#include "images/sources/inodes.h"
#include "images/squashfs/contents.h"
#include "images/squashfs/parts.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"

int part_open(const struct store *store, const char *name, struct source *part, struct error *err)
{
	const char *path = library_part_path(steps_place(&store->cache), name);

	*part = (struct source){ .file = open(path, O_RDONLY | O_CLOEXEC) };

	int found =
		part->file < 0 ? fail_errno(err, "open it") : sif_read(part->file, &part->sif, err);

	if (found > 0 &&
	    (part->squashfs = squashfs_open(part->file, part->sif.squashfs_offset, err)))
		return 0;
	if (found == 0)
		error_set(err, "it is corrupt");
	error_prepend(err, "the earlier step in %s", path);
	return fail_advice(err, "clear the cache with berth image prune, and build again");
}

int part_create(const struct store *store, struct atomic_file *file, struct error *err)
{
	const char *directory = path_join(steps_place(&store->cache), LIBRARY_PARTS);

	if (make_directories(AT_FDCWD, directory, 0700) < 0)
		return fail_errno(err, "make %s", directory);
	return atomic_file_create(directory, file, err);
}

int part_commit(const struct store *store, struct atomic_file *file, const char *name,
		struct error *err)
{
	const char *place = steps_place(&store->cache);

	if (atomic_file_commit(file, library_part_path(place, name), true, err) < 0)
		return -1;
	steps_hold_part(place, name);
	return 0;
}

static int add_lower_entry(struct delta_writer *self, struct node *directory, const char *name,
			   const struct squashfs_child *child, struct error *err)
{
	struct stat status = { .st_mode = child->type };
	char target[PATH_MAX];

	/* Any other inode is only referred to. */
	if ((S_ISDIR(child->type) || S_ISLNK(child->type)) &&
	    squashfs_stat(self->reader, child->inode, &status, target) < 0)
		return squashfs_fail(name, err);

	struct layer_entry entry = entry_from_status(NULL, name, &status);

	entry_set_owner(&entry, squashfs_owner(&status));
	entry.target = S_ISLNK(status.st_mode) ? target : NULL;
	entry.attributes.lower_inode = child->inode;
	entry.attributes.number = child->number;
	return merge_add_lower(&self->merge, directory, &entry, err);
}

static int read_lower(struct merge *merge, struct node *directory, struct error *err)
{
	struct delta_writer *self = (struct delta_writer *)merge;
	auto_block const struct block *block =
		squashfs_list(self->reader, directory->attributes.lower_inode);
	const struct squashfs_listing *listing = block ? block->data : NULL;

	if (!listing)
		return squashfs_fail(directory->name, err);
	for (size_t i = 0; i < listing->count; i++)
		if (add_lower_entry(self, directory, squashfs_name(listing, i),
				    &listing->children[i], err) < 0)
			return -1;
	return 0;
}

static int start_from(struct delta_writer *self, const char *name, struct error *err)
{
	struct node *root = self->merge.root;
	struct source lower;

	if (part_open(self->store, name, &lower, err) < 0)
		return -1;
	if (squashfs_part_count(lower.squashfs) >= PARTS_MAX)
		return fail(err,
			    "the image and its bases are past the limit of %d steps that change "
			    "files; join some steps, or start from a SIF made by berth build -o",
			    PARTS_MAX);
	self->lower_name = name;
	self->lower = lower.squashfs;
	self->reader = squashfs_reader_new(self->lower);
	self->merge.read_lower = read_lower;
	root->attributes.lower_inode = squashfs_root(self->lower);
	root->is_lower = root->is_unread = true;
	return merge_read_path(&self->merge, "", err);
}

struct delta_writer *delta_begin(const struct store *store, const char *lower, struct error *err)
{
	struct delta_writer *self = allocate_permanent(sizeof *self);
	int blocks = anonymous_file(store->staging.fd);

	if (blocks < 0)
		return error_set_errno(err, "make room for the changes"), NULL;
	self->store = store;
	merge_start(&self->merge);
	self->spool = spool_open(blocks, cpus_count() - 1);
	return lower && start_from(self, lower, err) < 0 ? NULL : self;
}

int delta_add(struct delta_writer *self, const struct layer *changes, struct error *err)
{
	struct packed_layer *packed = &self->packed[++self->merge.layer];

	if (pack_layer(changes, self->spool, anonymous_file(self->store->staging.fd), packed, err) <
	    0)
		return -1;
	return entry_list_read(fileno(packed->list.file), &self->merge.sink, err);
}

int delta_finish(struct delta_writer *self, const char *platform, const char **name,
		 struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	struct sif_contents contents = { &self->merge, self->packed, self->merge.layer + 1U, NULL };
	struct delta_base base;
	struct sif sif;

	*name = self->lower_name;
	if (spool_finish(self->spool, err) < 0)
		return -1;
	if (node_is_unchanged(self->merge.root))
		return 0;
	if (self->lower) {
		base = squashfs_as_base(self->lower);
		memcpy(base.header.lower, self->lower_name, sizeof base.header.lower);
		contents.base = &base;
	}
	if (part_create(self->store, &file, err) < 0 ||
	    sif_write(file.fd, &(struct image_record){ .platform = platform }, &contents, err) <
		    0 ||
	    sif_read(file.fd, &sif, err) < 0)
		return -1;
	if (!(*name = sif_recorded_checksum(file.fd, &sif)))
		return fail_errno(err, "read %s", file.path);
	return part_commit(self->store, &file, *name, err);
}
