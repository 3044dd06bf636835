#include "images/datasets/copy.h"

#include "images/datasets/read_only.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/units.h"

#define STEP (256 * KIB)

struct copying {
	struct manifest_builder *builder;
	int data, previous;
	bool is_resumed;
	/* The files that an earlier attempt copied, keyed by path and stamp. */
	struct path_table done;
	FILE *journal;
	atomic_uint_fast64_t resumed, shared_bytes, unshared;
};

/* A file being copied. Nothing is written while it matches the file in the previous version. */
struct transfer {
	const struct copying *copying;
	const struct layer_entry *entry;
	int old, new;
	uint64_t at;
};

static mode_t mode_of(const struct layer_entry *entry)
{
	return read_only_mode(entry->attributes.mode & S_IXUSR);
}

static int open_old(const struct copying *self, const struct layer_entry *entry)
{
	auto_close int fd = self->previous < 0
				    ? -1
				    : openat(self->previous, entry->path,
					     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_mode != (S_IFREG | mode_of(entry)) ||
	    (uint64_t)status.st_size != entry->attributes.size)
		return -1;
	return take_fd(&fd);
}

static bool is_zeros(const char *data, size_t size)
{
	return !*data && memcmp(data, data + 1, size - 1) == 0;
}

static bool old_has(const struct transfer *self, struct chunk chunk)
{
	auto_free char *old = reallocate(NULL, MIN(chunk.size, STEP));

	for (size_t done = 0; done < chunk.size; done += STEP) {
		size_t size = MIN(chunk.size - done, STEP);

		if (read_all_at(self->old, old, size, self->at + done) < 0 ||
		    !(chunk.data ? memcmp(old, (const char *)chunk.data + done, size) == 0
				 : is_zeros(old, size)))
			return false;
	}
	return true;
}

/* Zeros become holes, except for the last byte, which gives the file its size. */
static int put(const struct transfer *self, struct chunk chunk, uint64_t at)
{
	if (chunk.data && !is_zeros(chunk.data, chunk.size))
		return write_all_at(self->new, chunk.data, chunk.size, at);
	return at + chunk.size == self->entry->attributes.size
		       ? write_all_at(self->new, "", 1, at + chunk.size - 1)
		       : 0;
}

/* Creates the new file, and copies into it the part that matched the previous version. */
static int create_new_file(struct transfer *self)
{
	auto_close int old = take_fd(&self->old);
	auto_free char *buffer = self->at ? allocate(STEP) : NULL;

	if ((self->new = openat(self->copying->data, self->entry->path, O_FRESH,
				mode_of(self->entry))) < 0)
		return -1;
	for (uint64_t at = 0; at < self->at; at += STEP) {
		struct chunk chunk = { buffer, MIN(self->at - at, STEP) };

		if (read_all_at(old, buffer, chunk.size, at) < 0 || put(self, chunk, at) < 0)
			return -1;
	}
	return 0;
}

static int advance(struct transfer *self, struct chunk chunk)
{
	bool is_same = self->old >= 0 && old_has(self, chunk);

	if (!is_same &&
	    ((self->new < 0 && create_new_file(self) < 0) || put(self, chunk, self->at) < 0))
		return -1;
	self->at += chunk.size;
	/* Start writeback now, so that little is left for the final sync. */
	if (!is_same && self->at / (8 * MIB) != (self->at - chunk.size) / (8 * MIB))
		sync_file_range(self->new, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

static int finish_transfer(struct copying *copying, struct transfer *self)
{
	const struct attributes *attributes = &self->entry->attributes;
	struct timespec time = { attributes->seconds, attributes->nanoseconds };

	if (self->old >= 0) {
		if (linkat(copying->previous, self->entry->path, copying->data, self->entry->path,
			   0) == 0) {
			copying->shared_bytes += attributes->size;
			return 0;
		}
		copying->unshared++;
	}
	if ((self->new < 0 && create_new_file(self) < 0) ||
	    futimens(self->new, (struct timespec[]){ time, time }) < 0)
		return -1;
	/* NFS may not report a full disk until the close. */
	return close(take_fd(&self->new));
}

static int transfer(struct copying *copying, struct item *item, struct error *err)
{
	auto_stream struct stream *contents = stream_summed(item->contents, &item->sum);
	struct transfer self = { copying, &item->entry, open_old(copying, &item->entry), -1, 0 };
	struct chunk chunk = { .size = 1 };
	int result = 0;

	while (result == 0 && chunk.size && (result = contents->read(contents, &chunk, err)) == 0)
		if ((chunk.size ? advance(&self, chunk) : finish_transfer(copying, &self)) < 0)
			result = fail_errno(err, "write %s", item->entry.path);
	close_fd(&self.old);
	close_fd(&self.new);
	return result;
}

/* The size check catches a file that a crash has truncated. */
static bool is_done(const struct copying *self, struct item *item, const struct path_info *key)
{
	const struct path_info *done = path_table_find(&self->done, *key);
	struct stat status;

	if (!done || fstatat(self->data, item->entry.path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode) || (uint64_t)status.st_size != item->entry.attributes.size)
		return false;
	item->sum = done->sum;
	return true;
}

/* Removes an earlier attempt's file. It may be a hard link, so never overwrite it. */
static int clear(const struct copying *self, const char *path, struct error *err)
{
	return self->is_resumed && tree_remove(self->data, path) < 0
		       ? fail_errno(err, "replace %s", path)
		       : 0;
}

/*
 * Links a carried-over file without reading it, so that adding to a large dataset is cheap. berth
 * dataset verify still finds any damage to the file.
 */
static bool link_carried(struct copying *self, struct item *item)
{
	const char *path = item->entry.path;

	if (!item->recorded || self->builder->base->form == FORM_PACKED ||
	    linkat(self->previous, path, self->data, path, 0) < 0)
		return false;
	item->sum = *item->recorded;
	self->shared_bytes += item->entry.attributes.size;
	progress_add(item->entry.attributes.size);
	return true;
}

static int copy_file(void *context, struct item *item, struct error *err)
{
	struct copying *self = context;
	struct path_info line = path_key(item->entry.path, item->stamp);

	if (self->is_resumed && is_done(self, item, &line)) {
		self->resumed++;
		progress_add(self->builder->is_directory ? item->entry.attributes.size : 0);
		return 0;
	}
	if (clear(self, item->entry.path, err) < 0 ||
	    (!link_carried(self, item) && transfer(self, item, err) < 0))
		return -1;
	line.sum = item->sum;
	/* Errors are ignored, because a lost journal entry only means copying the file again. */
	fwrite(&line, sizeof line, 1, self->journal);
	if (item->entry.attributes.size > ITEM_LOAD_MAX)
		fflush(self->journal);
	return 0;
}

static int make_directory(void *context, struct item *item, struct error *err)
{
	const struct copying *self = context;
	const char *path = item->entry.path;
	struct stat status;

	if (item->entry.attributes.kind != ENTRY_DIRECTORY)
		return 0;
	if (self->is_resumed && fstatat(self->data, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISDIR(status.st_mode))
		return fchmodat(self->data, path, 0755, 0) < 0 ? fail_errno(err, "open %s", path)
							       : 0;
	if (clear(self, path, err) < 0)
		return -1;
	return mkdirat(self->data, path, 0755) < 0 ? fail_errno(err, "make %s", path) : 0;
}

static int make_link(void *context, struct item *item, struct error *err)
{
	const struct copying *self = context;
	const struct layer_entry *entry = &item->entry;
	enum entry_kind kind = entry->attributes.kind;

	if (kind != ENTRY_SYMLINK && kind != ENTRY_HARD_LINK)
		return 0;
	if (clear(self, entry->path, err) < 0)
		return -1;
	if ((kind == ENTRY_SYMLINK
		     ? symlinkat(entry->target, self->data, entry->path)
		     : file_link_or_copy(self->data, entry->target, self->data, entry->path)) < 0)
		return fail_errno(err, "make the link %s", entry->path);
	return 0;
}

/* Removes files that an earlier attempt copied and that the source no longer has. */
static int prune(const struct visit *visit, void *paths)
{
	if (path_table_find(paths, path_key(visit->path + 1, 0)))
		return WALK_ON;
	return tree_remove(visit->directory, visit->name) < 0 ? -1 : WALK_SKIP;
}

static FILE *open_journal(struct copying *self, int staging)
{
	self->is_resumed = file_exists(staging, COPY_JOURNAL);

	int fd = openat(staging, COPY_JOURNAL, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	FILE *journal = fd < 0 ? NULL : fdopen(fd, "r+");
	struct path_info line;
	off_t whole = 0;

	for (; journal && fread(&line, sizeof line, 1, journal) == 1; whole += (off_t)sizeof line)
		path_table_put(&self->done, line);
	if (journal)
		fseeko(journal, whole, SEEK_SET);
	return journal;
}

static void print_summary(const struct copying *self)
{
	if (self->resumed)
		say("resumed: %ju files had been copied already", (uintmax_t)self->resumed);
	if (self->shared_bytes)
		say("%s are unchanged from the last version, and take no new space",
		    human_size(self->shared_bytes).text);
	if (self->unshared)
		say("%ju unchanged files were copied, as they could not be linked: the last "
		    "version is another account's, or on another file system",
		    (uintmax_t)self->unshared);
}

int dataset_copy(struct manifest_builder *builder, int staging, int data, int previous,
		 struct error *err)
{
	struct copying self = { .builder = builder, .data = data, .previous = previous };
	auto_fclose FILE *journal = self.journal = open_journal(&self, staging);
	int result = !journal ? fail_errno(err, "open the journal")
			      : manifest_builder_run(builder,
						     &(struct item_handlers){ make_directory,
									      copy_file, make_link,
									      .context = &self },
						     "copying", err);

	path_table_free(&self.done);
	if (result < 0)
		return -1;
	if (self.is_resumed && tree_walk(data, ".", prune, &builder->paths) < 0)
		return fail_errno(err, "remove what an earlier attempt left");
	print_summary(&self);
	return dataset_make_read_only(data, err);
}
