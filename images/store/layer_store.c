#include "images/store/layer_store.h"

#include <isa-l/crc.h>
#include <sys/file.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "images/layers/entry_list.h"
#include "runtime/base/owner.h"
#include "runtime/base/path.h"

#define DISK_BLOCK (4 * KIB)

/* This file exists if the layer holds second copies of the files that are not root's. */
#define HAS_OWNED_COPIES "has-owned-copies"

struct number_name {
	char text[sizeof "4294967295-owned"];
};

static struct number_name layer_file_name(uint32_t number)
{
	struct number_name name;

	snprintf(name.text, sizeof name.text, "%u", number);
	return name;
}

struct unpacking {
	struct entry_sink sink;
	int directory;
	struct entry_list list;
};

static int write_contents(int fd, struct layer_entry *entry, struct stream *contents,
			  struct error *err)
{
	uint64_t offset = 0;
	uint32_t crc = 0;
	bool has_holes = false;

	for (struct chunk chunk;; offset += chunk.size) {
		if (contents->read(contents, &chunk, err) < 0)
			return -1;
		if (!chunk.size)
			break;
		has_holes |= !chunk.data;
		if (chunk.data && write_all_at(fd, chunk.data, chunk.size, offset) < 0)
			return fail_errno(err, "write %s", entry->path);
		if (chunk.data)
			crc = crc32_gzip_refl(crc, chunk.data, chunk.size);
	}
	if (has_holes && ftruncate(fd, (off_t)offset) < 0)
		return fail_errno(err, "write %s", entry->path);
	entry->attributes.crc = has_holes ? 0 : crc;
	return 0;
}

static int store_file(int directory, struct layer_entry *entry, struct stream *contents,
		      struct error *err)
{
	const struct attributes *attributes = &entry->attributes;
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
				    { attributes->seconds, attributes->nanoseconds } };
	mode_t mode = usable_mode(attributes);
	auto_close int fd =
		openat(directory, layer_file_name(attributes->number).text, O_FRESH, mode);

	if (fd < 0)
		return fail_errno(err, "create %s", entry->path);
	if (write_contents(fd, entry, contents, err) < 0)
		return -1;
	/* Writing has cleared the setuid and setgid bits. */
	if (((mode & (S_ISUID | S_ISGID)) && fchmod(fd, mode) < 0) || futimens(fd, times) < 0 ||
	    close(take_fd(&fd)) < 0)
		return fail_errno(err, "write %s", entry->path);
	return 0;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct unpacking *self = (struct unpacking *)sink;

	if (entry_list_admit(&self->list, entry, err) < 0 ||
	    (contents && store_file(self->directory, entry, contents, err) < 0))
		return -1;
	return entry_list_add(&self->list, entry, err);
}

int layer_store_unpack(const struct layer *layer, int directory, struct error *err)
{
	struct unpacking self = { .sink.take = take, .directory = directory };
	int result =
		entry_list_start(&self.list, openat(directory, LAYER_LIST, O_FRESH, 0600), err);

	if (result == 0 && (result = layer->read(layer, &self.sink, err)) == 0)
		result = entry_list_finish(&self.list, err);
	entry_list_close(&self.list);
	return result;
}

int layer_file_set_owner(int directory, const char *name, const struct attributes *attributes)
{
	bool is_device = attributes->kind == ENTRY_DEVICE;
	const struct owner owner = { attributes->uid, attributes->gid,
				     is_device ? attributes->device_type : 0,
				     is_device ? attributes->device : 0 };

	return owner_write(directory, name, S_IFREG, &owner) < 0
		       ? -1
		       : fchmodat(directory, name, usable_mode(attributes), 0);
}

static int link_owned_copy(int layer, const struct attributes *attributes, int directory,
			   const char *name)
{
	const struct number_name plain = layer_file_name(attributes->number);
	struct number_name owned;
	struct stat status;

	snprintf(owned.text, sizeof owned.text, "%u-owned", attributes->number);

	bool was_there = fstatat(layer, owned.text, &status, 0) == 0;

	if (was_there && (uint64_t)status.st_size != attributes->size)
		unlinkat(layer, owned.text, 0);
	else if (was_there && linkat(layer, owned.text, directory, name, 0) == 0)
		return 0;

	auto_close int original = openat(layer, plain.text, O_RDONLY | O_CLOEXEC);

	if (original < 0 || file_copy(original, directory, name) < 0 ||
	    layer_file_set_owner(directory, name, attributes) < 0)
		return -1;
	if (linkat(directory, name, layer, owned.text, 0) == 0) {
		mknodat(layer, HAS_OWNED_COPIES, S_IFREG | 0600, 0);
		return 0;
	}
	/* Another thread has copied it for another name, and the two must share the inode. */
	if (errno != EEXIST || was_there)
		return 1;
	return unlinkat(directory, name, 0) < 0 ? -1
						: linkat(layer, owned.text, directory, name, 0);
}

int layer_store_link(int layer, const struct attributes *attributes, bool shows_owner,
		     int directory, const char *name)
{
	if (shows_owner && entry_has_owner(attributes))
		return link_owned_copy(layer, attributes, directory, name);
	return file_link_or_copy(layer, layer_file_name(attributes->number).text, directory, name);
}

bool layer_file_is_intact(int fd, const struct attributes *attributes)
{
	auto_stream struct stream *stream =
		stream_with_progress(stream_from_file(fd, 0, attributes->size));
	struct error ignored;
	uint32_t crc = 0;

	for (struct chunk chunk; attributes->crc && stream->read(stream, &chunk, &ignored) == 0;) {
		if (!chunk.size)
			return crc == attributes->crc;
		crc = crc32_gzip_refl(crc, chunk.data, chunk.size);
	}
	return !attributes->crc;
}

struct scan {
	struct entry_sink sink;
	int directory; /* -1 to read only the list */
	uint64_t bytes;
	bool has_owned_copies;
};

static int scan_entry(struct entry_sink *sink, struct layer_entry *entry, struct stream *unused,
		      struct error *err)
{
	struct scan *self = (struct scan *)sink;
	const struct attributes *attributes = &entry->attributes;
	struct stat status;

	(void)unused;
	self->bytes += attributes->kind == ENTRY_DIRECTORY ? DISK_BLOCK
							   : roundup(attributes->size, DISK_BLOCK);
	if (self->has_owned_copies && entry_has_owner(attributes))
		self->bytes += roundup(attributes->size, DISK_BLOCK);
	if (attributes->kind != ENTRY_FILE || self->directory < 0)
		return 0;
	if (fstatat(self->directory, layer_file_name(attributes->number).text, &status, 0) < 0 ||
	    (uint64_t)status.st_size != attributes->size)
		return fail(err, "%s is damaged", entry->path);
	return 0;
}

static bool scan_layer(int directory, struct scan *scan)
{
	auto_close int list = openat(directory, LAYER_LIST, O_RDONLY | O_CLOEXEC);
	struct error ignored;

	return entry_list_read(list, &scan->sink, &ignored) == 0;
}

bool layer_store_is_intact(int directory)
{
	return scan_layer(directory, &(struct scan){ { scan_entry }, .directory = directory });
}

uint64_t layer_store_size(int directory)
{
	struct scan sum = {
		{ scan_entry }, -1, DISK_BLOCK, file_exists(directory, HAS_OWNED_COPIES)
	};

	return scan_layer(directory, &sum) ? sum.bytes : 0;
}

struct rereading {
	struct entry_sink sink;
	struct entry_sink *next;
	int directory;
};

static int take_with_contents(struct entry_sink *sink, struct layer_entry *entry,
			      struct stream *unused, struct error *err)
{
	const struct rereading *self = (const struct rereading *)sink;
	bool is_file = entry->attributes.kind == ENTRY_FILE;
	auto_close int fd =
		is_file ? openat(self->directory, layer_file_name(entry->attributes.number).text,
				 O_RDONLY | O_CLOEXEC)
			: -1;

	if (is_file && (fd < 0 || !layer_file_is_intact(fd, &entry->attributes)))
		return fail(err, "/%s is damaged in the cache; clear that with berth image prune",
			    entry->path);

	auto_stream struct stream *contents =
		is_file ? stream_from_file(fd, 0, entry->attributes.size) : NULL;

	(void)unused;
	return self->next->take(self->next, entry, contents, err);
}

static int read_stored(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct rereading self = { { take_with_contents }, sink, *(const int *)layer->context };
	auto_close int list = openat(self.directory, LAYER_LIST, O_RDONLY | O_CLOEXEC);

	return entry_list_read(list, &self.sink, err);
}

bool layer_store_open(int cache, const char *id, struct layer *layer)
{
	int *directory = allocate_permanent(sizeof *directory);

	*directory = openat(cache, path_join("layers", path_name(id)), O_LIST);
	*layer = (struct layer){ id, 0, read_stored, directory };
	return *directory >= 0 && flock(*directory, LOCK_SH) == 0 &&
	       layer_store_is_intact(*directory);
}
