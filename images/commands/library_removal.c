#include "images/commands/library_removal.h"

#include <sys/file.h>

#include "images/caching/profile.h"
#include "images/index/digest_hex.h"
#include "images/sif/read.h"
#include "images/squashfs/backing_file.h"
#include "images/store/atomic_file.h"
#include "images/store/library_parts.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define LOCK_PAUSE_SECONDS 0.05

static const char *parts_directory(const struct library_removal *self)
{
	return path_join(self->library, LIBRARY_PARTS);
}

/* A server that has no locks refuses with another error, and does not stop the removal. */
static const char *lock_parts(struct library_removal *self, double patience)
{
	double deadline = clock_now() + patience;

	if ((self->lock = library_parts_open_lock(self->library)) < 0)
		return format("its lock cannot be opened (%s)", strerror(errno));
	while (flock(self->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (clock_now() > deadline)
			return "a build is adding to it; run berth image prune later";
		clock_sleep(LOCK_PAUSE_SECONDS);
	}
	return NULL;
}

struct library_removal library_removal_begin(const struct image_request *request)
{
	struct library_removal self = { request->library.items ? request->library.items[0] : NULL,
					request->dry_run, .lock = -1 };
	bool has_parts = self.library && is_directory(AT_FDCWD, parts_directory(&self));

	if (has_parts && !self.dry_run)
		self.doubt = lock_parts(&self, request->stall_seconds);
	list_each (library, &request->library) {
		const char *unread = inventory_add_library(&self.images, *library);

		if (unread && has_parts && *library == self.library)
			self.doubt = format("%s is unreadable or from a newer berth, and may name "
					    "them; mend or delete it, and run berth image prune",
					    unread);
	}
	/* The first build may be under way, and its parts are not covered by a lock of ours. */
	if (!has_parts)
		self.doubt = "";
	return self;
}

void library_removal_end(struct library_removal *self)
{
	close_fd(&self->lock);
}

static bool read_profile_key(const char *path, uint64_t *key)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct error ignored;
	struct sif sif;
	const struct backing_file *file = fd >= 0 && sif_read(fd, &sif, &ignored) > 0
						  ? backing_file_new(fd, sif.squashfs_offset, NULL)
						  : NULL;

	*key = file ? backing_file_hash(file) : 0;
	return file;
}

/* The same squashfs may be another image's file by a link or as a copy, in any library. */
static void remove_profile(const struct library_removal *self, const char *path)
{
	struct stat status;
	uint64_t key, other;

	if (stat(path, &status) < 0 || !read_profile_key(path, &key) ||
	    !profile_exists(self->library, key))
		return;
	list_each (image, &self->images)
		list_each (file, &image->files)
			if (file->size == (uint64_t)status.st_size &&
			    read_profile_key(file->path, &other) && other == key)
				return;
	profile_remove(self->library, key);
}

static bool is_last_link(struct library_removal *self, const struct stat *status)
{
	nlink_t links = status->st_nlink;

	list_each (link, &self->pretended)
		links -= link->device == status->st_dev && link->inode == status->st_ino;
	if (self->dry_run)
		list_add(&self->pretended, { status->st_dev, status->st_ino });
	return links == 1;
}

static int remove_file(const struct library_removal *self, const char *path, struct error *err)
{
	return !self->dry_run && unlink(path) < 0 && errno != ENOENT
		       ? fail_errno(err, "remove %s", path)
		       : 0;
}

static int remove_sif(struct library_removal *self, const char *path, struct error *err)
{
	struct stat status;

	if (words_contain(&self->paths, path) || lstat(path, &status) < 0)
		return 0;
	list_add(&self->paths, path);
	if (!self->dry_run)
		remove_profile(self, path);
	if (remove_file(self, path, err) < 0)
		return -1;
	if (S_ISREG(status.st_mode) && is_last_link(self, &status))
		self->freed += (uint64_t)status.st_size;
	return 0;
}

static bool is_needed(const struct library_removal *self, const char *path)
{
	list_each (image, &self->images)
		list_each (file, &image->files)
			if (equal(file->path, path))
				return true;
	return false;
}

/* The doubt is told once, and only if it keeps something. */
static int remove_part_if_unused(struct library_removal *self, const char *path, struct error *err)
{
	if (is_needed(self, path))
		return 0;
	if (!self->doubt)
		return remove_sif(self, path, err);
	if (*self->doubt)
		say("the unused parts in %s stay, as %s", parts_directory(self), self->doubt);
	self->doubt = "";
	return 0;
}

int library_remove_names(const struct library_removal *self, const struct stored_image *image,
			 struct error *err)
{
	list_each (name, &image->names)
		if (remove_file(self, name->path, err) < 0)
			return -1;
	return 0;
}

static void forget(struct library_removal *self, const char *path)
{
	list_each (image, &self->images)
		if (equal(image->path, path))
			image->files.count = 0;
}

/* Removes the files in the reverse of the order in which a pull or a build writes them. */
int library_remove_image(struct library_removal *self, const struct stored_image *image,
			 struct error *err)
{
	struct words parts = json_words_at(image->record.build, "parts");

	if (library_remove_names(self, image, err) < 0 ||
	    remove_file(self, library_record_path(self->library, image->record.digest), err) < 0)
		return -1;
	forget(self, image->path);
	if (remove_sif(self, image->path, err) < 0)
		return -1;
	list_each (part, &parts)
		if (remove_part_if_unused(self, library_part_path(self->library, *part), err) < 0)
			return -1;
	return 0;
}

int library_remove_unused_parts(struct library_removal *self, struct error *err)
{
	struct words names;

	if (!self->dry_run)
		atomic_files_sweep(parts_directory(self));
	directory_names(AT_FDCWD, parts_directory(self), &names);
	list_each (name, &names) {
		const char *hex = text_before(*name, ".");

		if (digest_hex(format("sha256:%s", hex)) && equal(*name + strlen(hex), ".sif") &&
		    remove_part_if_unused(self, library_part_path(self->library, hex), err) < 0)
			return -1;
	}
	return 0;
}
