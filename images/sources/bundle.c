#include "images/sources/bundle.h"

#include <limits.h>

#include "images/index/digest_hex.h"
#include "images/io/anonymous_file.h"
#include "images/io/progress.h"
#include "images/layers/decompress.h"
#include "images/layers/tar.h"
#include "images/layers/unarchiver.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { MEMBERS_MAX = 100000, LINKS_MAX = 8, TAR_MAGIC_OFFSET = 257 };

static const struct member *find_member(const struct bundle *bundle, const char *name)
{
	const struct member *found = NULL;

	for (int links = 0; name && links < LINKS_MAX; links++) {
		found = NULL;
		name = path_normal("/", name);
		list_each (member, &bundle->members)
			if (equal(member->name, name))
				found = member;
		name = found ? found->link : NULL;
	}
	return name ? NULL : found;
}

/* Returns a new descriptor, and the member's offset and size in it. Failure is in errno. */
static int locate(const struct bundle *bundle, const char *name, struct member *place)
{
	struct stat status;

	if (!bundle->directory) {
		const struct member *member = find_member(bundle, name);

		if (!member)
			return errno = ENOENT, -1;
		*place = *member;
		return fcntl(bundle->fd, F_DUPFD_CLOEXEC, 0);
	}

	/* Links are followed: layouts share blobs that way, and each digest is verified. */
	auto_close int fd = open(format("%s%s", bundle->directory, path_normal("/", name)),
				 O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	*place = (struct member){ .size = (uint64_t)status.st_size };
	return S_ISREG(status.st_mode) ? take_fd(&fd) : (errno = EINVAL, -1);
}

bool bundle_member_size(const struct bundle *bundle, const char *name, uint64_t *size)
{
	struct member place = { 0 };
	auto_close int fd = locate(bundle, name, &place);

	*size = place.size;
	return fd >= 0;
}

static struct stream *open_member(struct repository *repository, const struct descriptor *wanted,
				  struct error *err)
{
	const char *name =
		wanted->name ? wanted->name : format("blobs/sha256/%s", digest_hex(wanted->digest));
	struct member place;
	auto_close int fd = locate((const struct bundle *)repository, name, &place);

	if (fd < 0 && errno == ENOENT)
		error_set(err, "%s is missing; copy the image again", name);
	else if (fd < 0)
		error_set_errno(err, "open %s", name);
	else if (wanted->size && place.size != wanted->size)
		error_set(err,
			  "%s is %s: it has %ju bytes and should have %ju; copy the image again",
			  name, place.size < wanted->size ? "truncated" : "corrupt",
			  (uintmax_t)place.size, (uintmax_t)wanted->size);
	else
		return stream_from_file(fd, place.offset, place.size);
	return NULL;
}

struct bundle *bundle_from_directory(const char *path)
{
	struct bundle *bundle = allocate_permanent(sizeof *bundle);

	*bundle = (struct bundle){ .repository.open = open_member, .directory = path, .fd = -1 };
	return bundle;
}

struct scan {
	struct bundle *bundle;
	struct unarchiver tar;
	/* Members are copied into bundle->fd, because compressed data allows no random access. */
	bool copies;
	uint64_t end; /* the size of the copy, or of the plain archive */
};

static int copy_member(struct scan *scan, struct error *err)
{
	struct chunk chunk;
	la_int64_t offset;
	int result;

	while ((result = archive_read_data_block(scan->tar.archive, &chunk.data, &chunk.size,
						 &offset)) == ARCHIVE_OK) {
		if (write_all(scan->bundle->fd, chunk.data, chunk.size) < 0)
			return fail_errno(err, "decompress it");
		if ((scan->end += chunk.size) > LAYER_BYTES_MAX)
			return fail(err, "it expands to more than the limit of 1 TiB");
		progress_add(0);
	}
	return result == ARCHIVE_EOF ? 0 : unarchiver_fail(&scan->tar, err);
}

static int add_member(struct scan *scan, struct archive_entry *header, const char *name,
		      struct error *err)
{
	const char *symlink = archive_entry_symlink(header);
	struct member member = {
		.name = name,
		.link = symlink ? path_normal(path_parent(name), symlink)
				: archive_entry_hardlink(header),
		.offset = scan->copies ? scan->end
				       : (uint64_t)archive_filter_bytes(scan->tar.archive, 0),
		.size = (uint64_t)archive_entry_size(header),
	};

	member.link = member.link ? text_copy(member.link) : NULL;
	if (scan->copies && copy_member(scan, err) < 0)
		return -1;
	if (member.offset > scan->end || member.size > scan->end - member.offset)
		return fail(err, "it is truncated, within %s; copy it again", name + 1);
	list_add(&scan->bundle->members, member);
	return 0;
}

/* Returns 1 for a saved image, and 0 for a root file system, which a few entries reveal. */
static int scan_members(struct scan *scan, struct error *err)
{
	struct archive_entry *header;
	char path[PATH_MAX];
	int result;

	while ((result = unarchiver_next(&scan->tar, &header, err)) > 0) {
		if (tar_normal_path(archive_entry_pathname(header), path, err) < 0)
			return -1;
		if (text_matches(path, "bin bin/* sbin etc etc/* usr usr/* lib lib/* var/* "
				       ".singularity.d/*") ||
		    scan->bundle->members.count > MEMBERS_MAX)
			return 0;
		/* A sparse member cannot be read in place as a blob. */
		if (archive_entry_sparse_count(header))
			continue;
		if (add_member(scan, header, format("/%s", path), err) < 0)
			return -1;
	}
	if (result < 0)
		return -1;
	if (find_member(scan->bundle, "manifest.json") || find_member(scan->bundle, "index.json"))
		return 1;
	list_each (member, &scan->bundle->members)
		if (text_matches(member->name,
				 "/blobs/sha256/* /*/layer.tar /oci-layout /*/oci-layout"))
			return fail(err,
				    "it holds layers, but no index.json or manifest.json at its "
				    "top; is it truncated? Save it again");
	return 0;
}

static bool is_tar(struct chunk head)
{
	return head.size > TAR_MAGIC_OFFSET + 5 &&
	       after((const char *)head.data + TAR_MAGIC_OFFSET, "ustar");
}

static int not_an_image(struct error *err)
{
	return fail(err,
		    "it is not an image: berth reads SIF, squashfs, OCI and docker save archives "
		    "and root tarballs; the order is berth run IMAGE COMMAND");
}

static int scan_compressed(struct scan *scan, struct stream *stored, int staging, struct error *err)
{
	auto_stream struct stream *plain = stream_decompressed(stored, err);

	scan->copies = true;
	scan->end = 0;
	if (!plain)
		return -1;
	if ((scan->bundle->fd = anonymous_file(staging)) < 0)
		return fail_errno(err, "decompress it");
	return unarchiver_open(&scan->tar, scan->tar.archive, plain, err) < 0
		       ? -1
		       : scan_members(scan, err);
}

/* Gives libarchive the descriptor instead of a stream, so that it can seek over the layers. */
static int scan_plain(struct scan *scan, struct error *err)
{
	if (archive_read_open_fd(scan->tar.archive, scan->bundle->fd, 4 * KIB) != ARCHIVE_OK)
		return unarchiver_fail(&scan->tar, err);
	return scan_members(scan, err);
}

int bundle_from_archive(int fd, int staging, struct bundle **bundle, struct error *err)
{
	struct stat status;
	struct chunk head;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "read it");

	auto_stream struct stream *file = stream_from_file(fd, 0, (uint64_t)status.st_size);

	if (file->read(file, &head, err) < 0)
		return -1;
	if (!is_compressed(head) && !is_tar(head))
		return not_an_image(err);

	auto_stream struct stream *stored = stream_resume(head, file);
	struct scan scan = { bundle_from_directory(NULL),
			     { .archive = unarchiver_new_tar() },
			     .end = (uint64_t)status.st_size };

	scan.bundle->fd = fd;

	int result = is_compressed(head) ? scan_compressed(&scan, stored, staging, err)
					 : scan_plain(&scan, err);

	unarchiver_close(&scan.tar);
	*bundle = result > 0 ? scan.bundle : NULL;
	return result < 0 ? -1 : 0;
}
