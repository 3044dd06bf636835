#include "images/squashfs/parts.h"

#include "images/index/digest_hex.h"
#include "images/index/places.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *squashfs_lower_name(const struct squashfs *delta)
{
	return text_span(squashfs_delta_header(delta)->lower, PART_NAME_LENGTH);
}

static struct squashfs *open_lower(const struct squashfs *delta, const char *place,
				   struct copy_finder finder, struct error *err)
{
	const struct delta_header *header = squashfs_delta_header(delta);
	const char *name = squashfs_lower_name(delta);

	if (!digest_hex(format("sha256:%s", name)))
		return error_set(err, "its header is corrupt; build it again"), NULL;

	const char *path = library_part_path(place, name);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct backing_file *file =
		fd < 0 ? NULL
		       : backing_file_new(fd, header->lower_offset,
					  finder.find ? finder.find(finder.context, fd) : NULL);

	if (file && backing_file_had_fingerprint(file, header->lower_fingerprint))
		return squashfs_open_part(file, delta, err);
	if (file)
		error_set(err, "it is built on %s, which has been replaced or damaged", path);
	else
		error_set_errno(err, "it is built on %s", path);
	error_append(err, "build it again, or, if it was copied out of a library, make a whole SIF "
			  "there with berth image export");
	return NULL;
}

struct squashfs *squashfs_open_parts(struct backing_file *file, int fd, struct copy_finder finder,
				     struct error *err)
{
	struct squashfs *parts[PARTS_MAX] = { squashfs_open_part(file, NULL, err) };
	const char *place = NULL;
	size_t count = 1;

	for (; parts[count - 1] && squashfs_delta_header(parts[count - 1]); count++) {
		const char *path = place ? place : path_link(AT_FDCWD, path_of_fd(fd));

		if (!path)
			return error_set_errno(err, "find its place"), NULL;
		if (count == PARTS_MAX)
			return error_set(err, "it has more than the limit of %d parts", PARTS_MAX),
			       NULL;
		place = place ? place : path_parent(path_parent(path));
		parts[count] = open_lower(parts[count - 1], place, finder, err);
	}
	if (!parts[count - 1])
		return NULL;
	for (size_t i = count; i > 0; i--)
		if (squashfs_read_tables(parts[i - 1], i < count ? parts[i] : NULL, err) < 0)
			return NULL;
	return parts[0];
}

struct squashfs *squashfs_open(int fd, uint64_t offset, struct error *err)
{
	struct backing_file *file = backing_file_new(fd, offset, NULL);

	return file ? squashfs_open_parts(file, fd, (struct copy_finder){ 0 }, err)
		    : (error_set_errno(err, "read it"), NULL);
}

uint64_t squashfs_profile_key(const struct squashfs *image)
{
	const struct backing_file *largest = squashfs_file(image);

	for (size_t i = 0; i < squashfs_part_count(image); i++)
		if (backing_file_size(squashfs_file(squashfs_part(image, i))) >
		    backing_file_size(largest))
			largest = squashfs_file(squashfs_part(image, i));
	return backing_file_hash(largest);
}
