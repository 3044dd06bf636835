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
#include "runtime/base/path.h"
#include "runtime/base/sandbox_owners.h"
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

/* Extracts each entry, and collects the owners for jobs under --root. */
struct with_owners {
	struct entry_sink sink;
	struct entry_sink *extraction;
	struct squashfs *image;
	struct owner_list *owners;
};

static int take_with_owner(struct entry_sink *sink, struct layer_entry *entry,
			   struct stream *contents, struct error *err)
{
	const struct with_owners *self = (const struct with_owners *)sink;
	const struct owner owner = { .uid = entry->attributes.uid, .gid = entry->attributes.gid };

	/* Apptainer puts these files into a SIF that it makes from a sandbox. */
	if (after(entry->path, SANDBOX_OWNER_LIST))
		return 0;
	if (entry->attributes.kind != ENTRY_DEVICE)
		owner_list_add(self->owners, entry->path, entry_file_type(&entry->attributes),
			       owner);
	return self->extraction->take(self->extraction, entry, contents, err);
}

static int record_owners(const char *tree, struct owner_list *owners, struct error *err)
{
	auto_close int top = open(tree, O_LIST);

	owner_list_finish(owners);
	if (owner_can_be_recorded(top))
		return owner_list_apply(owners, top, err);
	return sandbox_owners_write_list(top, owners) < 0
		       ? fail_errno(err, "write " SANDBOX_OWNER_LIST)
		       : 0;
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
	struct owner_list owners = { 0 };
	const struct with_owners reading = { { take_with_owner }, NULL, image, &owners };
	const struct layer whole = { .read = read_squashfs, .context = &reading };

	if (file_exists(AT_FDCWD, tree)) {
		close_fd(&temporary.fd);
		return fail(err, "another build is making it; wait for that to end");
	}
	progress_start(format("unpacking to %s", output), 0, false);

	int result = layer_extract(&whole, tree, err);

	progress_stop();
	if (result < 0 || record_owners(tree, &owners, err) < 0)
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
