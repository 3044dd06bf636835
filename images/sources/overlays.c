#include "images/sources/overlays.h"

#include "images/ext3/fuse2fs.h"
#include "images/ext3/layout.h"
#include "images/sources/directory_walk.h"
#include "images/sources/slices.h"
#include "images/squashfs/parts.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static int read_ext3(int fd, const char *path, struct entry_sink *sink, struct error *err)
{
	scoped(fuse2fs_stop) struct fuse2fs mounted = FUSE2FS_NONE;
	auto_close int locked = open(path_of_fd(fd), O_RDONLY | O_CLOEXEC), upper = -1;
	struct ext3 ext3;

	if (fcntl(locked, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) < 0 &&
	    (errno == EAGAIN || errno == EACCES))
		return fail(err, "it is in use by a job that writes to it; wait for that to end");
	if (ext3_read(fd, &ext3, err) < 0 || ext3_check_clean(&ext3, path, err) < 0 ||
	    fuse2fs_mount_read_only(&ext3, &mounted, err) < 0 ||
	    layout_open_upper(mounted.root, &upper, err) < 0)
		return -1;
	return upper < 0 ? 0 : directory_read_ext3(upper, &ext3, sink, err);
}

/* Passes on the entries of a squashfs overlay, which are below prefix. */
struct below {
	struct entry_sink sink;
	struct entry_sink *next;
	const char *prefix;
};

static int take_below(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		      struct error *err)
{
	const struct below *self = (const struct below *)sink;

	if (!(entry->path = after(entry->path, self->prefix)))
		return 0;
	if (entry->attributes.kind == ENTRY_HARD_LINK &&
	    !(entry->target = after(entry->target, self->prefix)))
		return fail(err, "/%s is a hard link to a file outside the layer", entry->path);
	if (entry->attributes.kind == ENTRY_DEVICE)
		entry->attributes.kind = ENTRY_WHITEOUT;
	return self->next->take(self->next, entry, contents, err);
}

static bool has_directory(struct squashfs *image, const char *name)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	auto_block const struct block *block = squashfs_list(reader, squashfs_root(image));
	const struct squashfs_listing *listing = block ? block->data : NULL;

	for (size_t i = 0; listing && i < listing->count; i++)
		if (equal(squashfs_name(listing, i), name))
			return S_ISDIR(listing->children[i].type);
	return false;
}

static int read_squashfs(int fd, struct entry_sink *sink, struct error *err)
{
	struct squashfs *image = squashfs_open(fd, 0, err);
	struct below below = { { take_below }, sink, "" };

	if (!image)
		return -1;
	if (has_directory(image, LAYOUT_UPPER) && has_directory(image, LAYOUT_WORK))
		below.prefix = LAYOUT_UPPER "/";
	return squashfs_read_with_links(image, &below.sink, err);
}

static int read_any(const char *path, struct entry_sink *sink, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[5] = "";

	if (fd < 0)
		return fail_errno(err, "open it");
	if (!is_directory(AT_FDCWD, path))
		return read_all_at(fd, magic, 4, 0) == 0 && equal(magic, "hsqs")
			       ? read_squashfs(take_fd(&fd), sink, err)
			       : read_ext3(fd, path, sink, err);

	auto_close int upper =
		is_directory(fd, LAYOUT_WORK) ? openat(fd, LAYOUT_UPPER, O_LIST) : -1;

	return directory_read(upper >= 0 ? upper : fd, AS_OVERLAY, sink, err);
}

static int read_overlay(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const char *path = layer->context;

	return read_any(path, sink, err) < 0 ? fail_within(err, "the overlay %s", path) : 0;
}

struct layer overlay_layer(const char *path)
{
	return (struct layer){ "overlay", 0, read_overlay, path };
}

static int read_embedded(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	int sif = *(const int *)layer->context;
	const char *path = path_link(AT_FDCWD, path_of_fd(sif));

	return read_ext3(sif, path ? path : "FILE", sink, err) < 0 ? fail_within(err, "its overlay")
								   : 0;
}

struct layer embedded_overlay_layer(int sif, const char *id)
{
	int *context = allocate_permanent(sizeof *context);

	*context = sif;
	return (struct layer){ format("%s-overlay", id), 0, read_embedded, context };
}
