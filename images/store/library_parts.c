#include "images/store/library_parts.h"

#include <sys/file.h>

#include "images/index/digest_hex.h"
#include "images/index/places.h"
#include "images/io/progress.h"
#include "images/sif/part_name.h"
#include "images/sif/write.h"
#include "images/store/atomic_file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

int library_parts_open_lock(const char *library)
{
	const char *path = path_join(library, LIBRARY_PARTS "/.lock");
	int fd = share_directories(library, path_parent(path)) < 0
			 ? -1
			 : open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

	if (fd >= 0)
		share_like(library, path);
	return fd;
}

int library_parts_lock(const char *library, int kind)
{
	int fd = library_parts_open_lock(library);

	/* Some file servers have no locks, and a build must still work there. */
	if (fd >= 0)
		flock(fd, kind);
	return fd;
}

int library_copy_file(const char *library, const char *source, const char *path, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	auto_close int from = open(source, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (from < 0 || fstat(from, &status) < 0)
		return fail_errno(err, "read %s", source);
	if (share_directories(library, path_parent(path)) < 0)
		return fail_errno(err, "make %s", path_parent(path));
	if (atomic_file_create(path_parent(path), &file, err) < 0)
		return -1;
	progress_start(format("storing in %s", library), (uint64_t)status.st_size, false);

	auto_stream struct stream *stream =
		stream_with_progress(stream_from_file(from, 0, (uint64_t)status.st_size));
	int result = stream_write_to(stream, file.fd, err);

	progress_stop();
	if (result < 0)
		return -1;
	atomic_file_make_executable(&file);
	share_like(library, file.path);
	return atomic_file_commit(&file, path, true, err);
}

/* linked is the real path of source, or NULL if that has to be copied. */
static int add_file(const char *library, const char *source, const char *linked, const char *path,
		    struct error *err)
{
	const char *own = path_real(library);
	struct stat wanted, present;

	if (stat(source, &wanted) < 0)
		return fail_errno(err, "read %s", source);
	if (stat(path, &present) == 0 && present.st_size == wanted.st_size)
		return 0;
	unlink(path);
	if (linked && (link(linked, path) == 0 || errno == EEXIST))
		return 0;
	/* The site's images must not count against a user's quota. */
	if (linked && own && !path_below(linked, own) &&
	    (symlink(linked, path) == 0 || errno == EEXIST))
		return 0;
	return library_copy_file(library, source, path, err);
}

int library_parts_add(const char *library, const char *name, const char *source, struct error *err)
{
	return add_file(library, source, path_link(AT_FDCWD, source) ? path_real(source) : NULL,
			library_part_path(library, name), err);
}

int library_link_file(const char *library, const char *source, const char *path, struct error *err)
{
	if (share_directories(library, path_parent(path)) < 0)
		return fail_errno(err, "make %s", path_parent(path));
	return add_file(library, source, path_real(source), path, err);
}

static int mend_part(const char *library, const char *name, const char *source, int fd,
		     struct error *err)
{
	const char *path = name ? library_part_path(library, name) : NULL;
	struct stat good, part;
	struct error ignored;

	if (!path || lstat(path, &part) < 0 || fstat(fd, &good) < 0 ||
	    (part.st_dev == good.st_dev && part.st_ino == good.st_ino) ||
	    part_check_file(path, name, &ignored) == 0 || part_check(fd, name, &ignored) < 0)
		return 0;

	auto_close int lock = library_parts_lock(library, LOCK_SH);

	if (unlink(path) < 0)
		return fail_errno(err, "replace %s", path);
	if (library_link_file(library, source, path, err) < 0)
		return -1;
	say("mended %s, on which derived images are built", path);
	return 0;
}

int library_parts_mend(const char *library, const char *source, const char *file_digest,
		       struct error *err)
{
	auto_close int fd = open(source, O_RDONLY | O_CLOEXEC);
	struct sif sif;

	if (fd < 0)
		return fail_errno(err, "read %s", source);
	if (sif_read(fd, &sif, err) < 0 ||
	    mend_part(library, sif_recorded_checksum(fd, &sif), source, fd, err) < 0)
		return -1;
	return mend_part(library, digest_hex(file_digest), source, fd, err);
}
