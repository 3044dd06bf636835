#include "images/commands/sandbox.h"

#include "images/build/extract.h"
#include "images/commands/selection.h"
#include "images/index/output.h"
#include "images/io/anonymous_file.h"
#include "images/io/progress.h"
#include "images/sources/slices.h"
#include "images/squashfs/parts.h"
#include "images/store/convert.h"
#include "images/store/stored_source.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/owner.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define NEW "new"
#define OLD "old"

/* A SIF has Apptainer's scripts and mount points, so any other image becomes one first. */
static struct squashfs *as_squashfs(struct source *source, struct store *store, struct error *err)
{
	if (source_check(source, source->record.file_digest, err) < 0)
		return NULL;
	if (source->sif.is_sif && !source->sif.is_delta && !source->sif.overlay_size)
		return source->squashfs;

	int sif = anonymous_file(store->staging.fd);

	if (sif < 0)
		return error_set_errno(err, "make room for it"), NULL;
	return convert_to_sif(source, store, sif, err) < 0
		       ? NULL
		       : squashfs_open(sif, source->sif.squashfs_offset, err);
}

/* Extracts each entry, and then records its owner for jobs under --root. */
struct with_owners {
	struct entry_sink sink;
	struct entry_sink *extraction;
	struct squashfs *image;
	const char *tree;
};

static int take_with_owner(struct entry_sink *sink, struct layer_entry *entry,
			   struct stream *contents, struct error *err)
{
	const struct with_owners *self = (const struct with_owners *)sink;
	const struct owner owner = { .uid = entry->attributes.uid, .gid = entry->attributes.gid };
	mode_t type = entry_file_type(&entry->attributes);

	if (self->extraction->take(self->extraction, entry, contents, err) < 0)
		return -1;
	if (!type || (!owner.uid && !owner.gid && owner_is_in_own_attribute(type)))
		return 0;

	const char *path = path_join(self->tree, entry->path);
	auto_close int parent = open(path_parent(path), O_PATH | O_CLOEXEC);

	/* On a file system without attributes, such as NFS 3, all files seem to be root's. */
	owner_write(parent, path_name(path), type, &owner);
	return 0;
}

static int read_squashfs(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct with_owners self = *(const struct with_owners *)layer->context;

	self.extraction = sink;
	return squashfs_read_with_links(self.image, &self.sink, err);
}

/* An old sandbox goes into the temporary directory, and is removed with that. */
static int put_in_place(const struct locked_dir *temporary, const char *output, bool force,
			struct error *err)
{
	if (output_check_sandbox(output, force, err) < 0)
		return -1;

	bool had_old = force && renameat(AT_FDCWD, output, temporary->fd, OLD) == 0;

	if (renameat(temporary->fd, NEW, AT_FDCWD, output) == 0)
		return 0;
	error_set_errno(err, "make %s", output);
	if (had_old)
		renameat(temporary->fd, OLD, AT_FDCWD, output);
	return -1;
}

static int unpack(struct squashfs *image, const char *output, bool force, struct error *err)
{
	auto_close int parent = open(path_parent(output), O_LIST);
	scoped(locked_dir_remove) struct locked_dir temporary = { .fd = -1 };

	/* The name follows from the sandbox's, so that a new attempt removes what a killed one
	 * left. */
	if (parent < 0 || locked_dir_create_shared(parent, path_name(output), &temporary) < 0)
		return fail_errno(err, "write to %s", path_parent(output));
	close_fd(&temporary.fd);
	locked_dir_sweep_one(parent, temporary.name);
	if (locked_dir_create_shared(parent, path_name(output), &temporary) < 0)
		return fail_errno(err, "write to %s", path_parent(output));

	const char *tree = format("%s/%s/" NEW, path_parent(output), temporary.name);
	const struct with_owners reading = { { take_with_owner }, NULL, image, tree };
	const struct layer whole = { .read = read_squashfs, .context = &reading };

	if (file_exists(AT_FDCWD, tree)) {
		close_fd(&temporary.fd);
		return fail(err, "another build is making it; wait for that to end");
	}
	progress_start(format("unpacking to %s", output), 0, false);

	int result = layer_extract(&whole, tree, err);

	progress_stop();
	if (result < 0)
		return -1;
	/* NFS may not report a full quota until the files are synced. */
	if (chmod(tree, 0755) < 0 || syncfs(temporary.fd) < 0)
		return fail_errno(err, "write %s", output);
	return put_in_place(&temporary, output, force, err);
}

int command_sandbox(const struct image_request *request, struct store *store, struct error *err)
{
	struct source *source = allocate_permanent(sizeof *source);
	struct image_name *name = allocate_permanent(sizeof *name);
	struct squashfs *image;

	if (selection_parse(request, store, request->images.items[0], name, err) < 0)
		return -1;
	if (stored_source_open(request, store, name, source, err) < 0 ||
	    !(image = as_squashfs(source, store, err)))
		return fail_within(err, "image %s", name->text);
	if (unpack(image, request->output, request->force, err) == 0)
		return 0;
	if (error_is_out_of_room(err))
		error_append(err, "make room, or choose another place");
	return fail_within(err, "sandbox %s", request->output);
}
