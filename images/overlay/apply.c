#include "images/overlay/apply.h"

#include <limits.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "images/ext3/layout.h"
#include "images/ext3/times.h"
#include "runtime/base/attributes.h"
#include "runtime/base/owner.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/units.h"

struct applying {
	struct entry_sink sink;
	const struct ext3 *ext3;
	int upper;
	const struct words *not_in_image;
	bool is_adding; /* the first pass only removes, which makes room for the second */
	/* The directory of the last entry. It is -1 if it does not exist. */
	int parent;
	char parent_path[PATH_MAX];
	bool parent_hides_image; /* it, or a directory above it, is opaque */
	struct LIST_OF(struct layer_entry) directories;
};

static int make_opaque(int directory)
{
	return directory < 0 ? -1 : fsetxattr(directory, OPAQUE_ATTRIBUTE, "y", 1, 0);
}

static bool remove_marker(int parent, const char *name)
{
	char marker[NAME_MAX + sizeof WHITEOUT_PREFIX];

	snprintf(marker, sizeof marker, WHITEOUT_PREFIX "%s", name);
	return unlinkat(parent, marker, 0) == 0;
}

/*
 * No link is followed, as the file may be a stranger's. A file or a whiteout in the directory's
 * place has hidden the image's directory, so the new directory must go on hiding it.
 */
static int open_directory(int parent, const char *name, bool creates)
{
	int fd = openat(parent, name, O_LIST | O_NOFOLLOW);

	if (fd >= 0 || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP))
		return fd;

	bool replaces = errno != ENOENT;

	if (replaces && unlinkat(parent, name, 0) < 0)
		return -1;
	replaces |= remove_marker(parent, name);
	if (!replaces && !creates)
		return errno = ENOENT, -1;

	auto_close int made =
		mkdirat(parent, name, 0755) < 0 ? -1 : openat(parent, name, O_LIST | O_NOFOLLOW);

	return replaces && make_opaque(made) < 0 ? -1 : take_fd(&made);
}

/* Makes self->parent the directory that holds path. Only when adding is a missing one an error. */
static int enter_parent(struct applying *self, const char *path)
{
	const char *slash = strrchr(path, '/');
	char wanted[PATH_MAX], *rest = wanted;

	snprintf(wanted, sizeof wanted, "%.*s/", slash ? (int)(slash - path) : 0, path);
	if (equal(wanted, self->parent_path))
		return 0;
	memcpy(self->parent_path, wanted, sizeof wanted);
	close_fd(&self->parent);
	self->parent = fcntl(self->upper, F_DUPFD_CLOEXEC, 0);
	self->parent_hides_image = false;
	for (const char *name; self->parent >= 0 && *(name = strsep(&rest, "/"));) {
		auto_close int above = self->parent;

		self->parent = open_directory(above, name, self->is_adding);
		if (self->is_adding && self->parent >= 0 && !self->parent_hides_image)
			self->parent_hides_image = layout_is_opaque(self->parent);
	}
	return self->parent >= 0 || (errno == ENOENT && !self->is_adding) ? 0 : -1;
}

static int clear_place(int parent, const char *name, enum entry_kind kind)
{
	if (kind == ENTRY_DIRECTORY) {
		auto_close int directory = open_directory(parent, name, false);

		return directory < 0 && errno != ENOENT ? -1 : 0;
	}
	remove_marker(parent, name);
	return tree_remove(parent, name);
}

/* A file such as /var/log/lastlog may be larger than the overlay, and yet be almost empty. */
static bool is_hole(const struct chunk *chunk)
{
	const char *data = chunk->data;

	return !data || !chunk->size || (!*data && memcmp(data, data + 1, chunk->size - 1) == 0);
}

static int write_file(int parent, const char *name, const struct layer_entry *entry,
		      struct stream *contents, struct error *err)
{
	auto_close int fd = openat(parent, name, O_FRESH, 0600);
	uint64_t offset = 0;

	for (struct chunk chunk = { .size = 1 }; fd >= 0 && contents && chunk.size;
	     offset += chunk.size) {
		if (contents->read(contents, &chunk, err) < 0)
			return fail_within(err, "/%s", entry->path);
		if (!is_hole(&chunk) && write_all_at(fd, chunk.data, chunk.size, offset) < 0)
			return fail_errno(err, "write /%s", entry->path);
	}
	/* The file may end with a hole. */
	if (fd < 0 || (lseek(fd, 0, SEEK_END) != (off_t)offset && ftruncate(fd, (off_t)offset) < 0))
		return fail_errno(err, "write /%s", entry->path);
	return 0;
}

static int make_other(struct applying *self, const char *name, const struct layer_entry *entry)
{
	auto_close int directory = -1;

	if (entry->same_as)
		return linkat(self->upper, entry->same_as, self->parent, name, 0);
	switch (entry->attributes.kind) {
	case ENTRY_DIRECTORY:
		list_add(&self->directories,
			 { text_copy(entry->path), .attributes = entry->attributes });
		return (directory = open_directory(self->parent, name, true)) < 0 ? -1 : 0;
	case ENTRY_OPAQUE:
		return make_opaque(directory = open_directory(self->parent, name, true));
	case ENTRY_WHITEOUT:
		return self->parent_hides_image ||
				       words_contain_sorted(self->not_in_image, entry->path)
			       ? 0
			       : mknodat(self->parent, name, S_IFCHR, 0);
	case ENTRY_SYMLINK:
		return symlinkat(entry->target, self->parent, name);
	case ENTRY_HARD_LINK:
		return linkat(self->upper, entry->target, self->parent, name, 0);
	default:
		return mkfifoat(self->parent, name, 0600);
	}
}

static int set_time(const struct applying *self, int directory, const char *name,
		    const struct attributes *attributes)
{
	return ext3_set_time(self->ext3, directory, name, entry_file_type(attributes),
			     (struct timespec){ attributes->seconds, attributes->nanoseconds });
}

/* This records the owner that a job under --root has given to the entry. */
static int set_owner(int parent, const char *name, const struct attributes *attributes)
{
	bool is_device = attributes->kind == ENTRY_DEVICE;
	const struct owner owner = { attributes->uid, attributes->gid,
				     is_device ? attributes->device_type : 0,
				     is_device ? attributes->device : 0 };
	mode_t type = is_device ? S_IFREG : entry_file_type(attributes);

	if (owner.uid == OWNER_AS_BELOW ||
	    (!owner.uid && !owner.gid && !is_device && !S_ISDIR(type)))
		return 0;
	/* A directory has room for the owners of only so many links. */
	return owner_write(parent, name, type, &owner) < 0 && owner_is_in_own_attribute(type) ? -1
											      : 0;
}

static int set_attributes(const struct applying *self, const char *name,
			  const struct attributes *attributes)
{
	if (!entry_file_type(attributes) && attributes->kind != ENTRY_DEVICE)
		return 0;
	if (set_owner(self->parent, name, attributes) < 0 ||
	    (attributes->kind != ENTRY_SYMLINK &&
	     fchmodat(self->parent, name, attributes->mode, 0) < 0))
		return -1;
	return set_time(self, self->parent, name, attributes);
}

/* A file has been made anew, but a directory may still have attributes that the job removed. */
static int set_extended_attributes(int parent, const char *name, const struct layer_entry *entry,
				   struct error *err)
{
	const struct changed_file *changed = entry->changed;
	bool may_have_others = entry->attributes.kind == ENTRY_DIRECTORY && !changed->is_stand_in;

	if (!may_have_others && !attributes_exist(changed->fd, attribute_is_the_users))
		return 0;

	auto_close int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || (may_have_others &&
		       attributes_remove_others(changed->fd, fd, attribute_is_the_users) < 0))
		return fail_errno(err, "write /%s", entry->path);
	if (attributes_copy(changed->fd, fd, attribute_is_the_users) == 0)
		return 0;

	struct statvfs system;

	if (fstatvfs(fd, &system) < 0 || !system.f_bavail)
		return fail_errno(err, "write /%s", entry->path);
	return fail(err,
		    "it has no room for the extended attributes of /%s, which must fit in one "
		    "block of %lu bytes; remove some among the changes with setfattr -x",
		    entry->path, system.f_bsize);
}

/* fuse2fs would cut a file that is too large short without an error. */
static int check_storable(const struct ext3 *ext3, const char *name,
			  const struct layer_entry *entry, struct error *err)
{
	if (layout_hidden_name(name))
		return fail(err,
			    "/%s cannot be stored, as a name that starts with " WHITEOUT_PREFIX
			    " marks a deletion there; rename it among the changes",
			    entry->path);
	if (entry->attributes.kind == ENTRY_FILE &&
	    entry->attributes.size > ext3_file_size_max(ext3))
		return fail(
			err,
			"/%s has %s, and a file in it can have only %s; move it out of the changes",
			entry->path, human_size(entry->attributes.size).text,
			human_size(ext3_file_size_max(ext3)).text);
	if (entry->attributes.kind == ENTRY_SYMLINK && strlen(entry->target) >= ext3->block_size)
		return fail(err,
			    "the link /%s is longer than the %u bytes that a link in it can have; "
			    "remove it from the changes",
			    entry->path, ext3->block_size - 1);
	return 0;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct applying *self = (struct applying *)sink;
	const char *slash = strrchr(entry->path, '/'), *name = slash ? slash + 1 : entry->path;
	enum entry_kind kind = entry->attributes.kind;
	bool is_file = kind == ENTRY_FILE || kind == ENTRY_DEVICE;

	if (check_storable(self->ext3, name, entry, err) < 0)
		return -1;
	if (enter_parent(self, entry->path) < 0)
		return fail_errno(err, "write /%s", entry->path);
	if (!self->is_adding)
		return self->parent >= 0 && clear_place(self->parent, name, kind) < 0
			       ? fail_errno(err, "remove /%s", entry->path)
			       : 0;
	if (is_file && write_file(self->parent, name, entry, contents, err) < 0)
		return -1;
	if ((!is_file && make_other(self, name, entry) < 0) ||
	    set_attributes(self, name, &entry->attributes) < 0)
		return fail_errno(err, "write /%s", entry->path);
	return entry->changed ? set_extended_attributes(self->parent, name, entry, err) : 0;
}

static int run_pass(struct applying *self, const struct layer *changes, struct error *err)
{
	enum verbosity before = verbosity;

	/* Otherwise the reader of the changes would say everything twice. */
	verbosity = self->is_adding ? before : QUIET;

	int result = changes->read(changes, &self->sink, err);

	verbosity = before;
	close_fd(&self->parent);
	*self->parent_path = 0;
	return result;
}

int overlay_apply(const struct layer *changes, const struct words *not_in_image,
		  const struct ext3 *ext3, int root, struct error *err)
{
	auto_close int upper = -1;

	if (layout_open_upper(root, &upper, err) < 0)
		return -1;
	if (upper < 0 && ((mkdirat(root, LAYOUT_WORK, 0755) < 0 && errno != EEXIST) ||
			  (upper = open_directory(root, LAYOUT_UPPER, true)) < 0))
		return fail_errno(err, "make the directory " LAYOUT_UPPER " in it");

	struct applying *self = allocate_permanent(sizeof *self);

	*self = (struct applying){ { take }, ext3, upper, not_in_image, .parent = -1 };
	if (run_pass(self, changes, err) < 0)
		return -1;
	self->is_adding = true;
	if (run_pass(self, changes, err) < 0)
		return -1;
	/* Adding entries has changed the directories' times. */
	list_each (directory, &self->directories)
		if (set_time(self, upper, directory->path, &directory->attributes) < 0)
			return fail_errno(err, "write /%s", directory->path);
	return 0;
}
