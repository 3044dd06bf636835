#include "images/index/lookup.h"

#include <sys/file.h>

#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

const char *lookup_library(const struct image_request *request, const char *digest,
			   struct image_record *record)
{
	list_each (library, &request->library)
		if (record_read(AT_FDCWD, library_record_path(*library, digest), record) &&
		    file_exists(AT_FDCWD, library_sif_path(*library, digest)))
			return *library;
	return NULL;
}

static bool read_named(const char *place, const struct image_name *name,
		       struct image_record *record)
{
	return record_read(AT_FDCWD, path_join(place, record_path(name->key)), record) &&
	       record->key && equal(record->key, text_printable(name->key));
}

bool lookup_record(const struct image_request *request, const struct cache *cache,
		   const struct image_name *name, struct image_record *record)
{
	if (image_is_remote(name))
		list_each (library, &request->library)
			if (read_named(*library, name, record) && record->digest &&
			    file_exists(AT_FDCWD, library_sif_path(*library, record->digest)))
				return true;
	if (read_named(cache->path, name, record))
		return true;
	return name->digest &&
	       (lookup_library(request, name->digest, record) ||
		record_read(cache->fd, path_join(cache_tree_path(name->digest), TREE_RECORD),
			    record));
}

bool lookup_local_name(const struct image_request *request, const struct image_name *name,
		       struct image_record *record)
{
	if (name->kind == IMAGE_REGISTRY)
		list_each (library, &request->library)
			if (read_named(*library, name, record))
				return record->digest && (record->build || record->is_tag);
	return false;
}

int lookup_check_not_local(const struct image_request *request, const struct image_name *name,
			   struct error *err)
{
	struct image_record record;

	if (!lookup_local_name(request, name, &record))
		return 0;
	return fail(err, "it was %s here, and its file is gone from the library; %s it again",
		    record.is_tag ? "tagged" : "built", record.is_tag ? "tag" : "build");
}

bool lookup_wants_refresh(const struct image_request *request, const struct image_name *name)
{
	struct image_record record;

	/* docker build moves a name all the time, so an earlier answer is not trusted. */
	if (name->kind == IMAGE_DAEMON)
		return !request->offline;
	return request->refresh && image_is_remote(name) &&
	       !lookup_local_name(request, name, &record);
}

static bool open_cached_tree(const struct cache *cache, bool with_owners, struct image *image)
{
	const char *tree = cache_tree_path(image->record.digest);
	auto_close int fd = openat(cache->fd, tree, O_LIST);

	/* Eviction renames the tree first, so it is checked by name after locking. The marker is
	 * not read, because that would refresh its access time. */
	if (fd < 0 || flock(fd, LOCK_SH) < 0 || !file_exists(fd, TREE_MARKER) ||
	    !file_exists(cache->fd, path_join(tree, tree_boot_stamp())) ||
	    (with_owners && !file_exists(fd, TREE_OWNED_ROOT)))
		return false;
	futimens(fd, NULL); /* records the last use */
	image->path = format("%s/%s/%s", cache->path, tree,
			     with_owners && !path_link(fd, TREE_OWNED_ROOT) ? TREE_OWNED_ROOT
									    : TREE_ROOT);
	image->fd = take_fd(&fd);
	image->place = PLACE_CACHE;
	return true;
}

static bool open_file(const char *path, enum image_place place, struct image *image)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || (uint64_t)status.st_size < image->record.file_size)
		return false;
	image->path = path;
	image->is_file = true;
	image->fd = take_fd(&fd);
	image->place = place;
	return true;
}

bool lookup_image(const struct image_request *request, const struct cache *cache,
		  const struct image_name *name, const struct image_record *record,
		  struct image *image)
{
	struct image_record stored;

	*image = (struct image){ .record = *record, .fd = -1 };
	if (name->kind == IMAGE_DIRECTORY) {
		image->path = name->path;
		image->place = PLACE_DIRECTORY;
		image->fd = open(name->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return true;
	}
	/* A job may write to a file's overlay, which an unpacked copy would not allow. */
	bool needs_file = record->has_overlay && name->kind == IMAGE_FILE && !request->unpack;

	if (record->digest && !needs_file && open_cached_tree(cache, request->shows_owners, image))
		return true;
	if (request->unpack || (request->needs_digest && !record->digest))
		return false;
	if (name->kind == IMAGE_FILE && record->file_size)
		return open_file(name->path, PLACE_FILE, image);

	const char *library =
		record->digest ? lookup_library(request, record->digest, &stored) : NULL;

	if (!library)
		return false;
	image->record = stored;
	/* This records the last use, if the library is the user's own. */
	utimensat(AT_FDCWD, library_record_path(library, record->digest), NULL, 0);
	return open_file(library_sif_path(library, record->digest), PLACE_LIBRARY, image);
}

bool image_was_cleaned_away(const struct image *image)
{
	return image->place == PLACE_CACHE && !file_exists(image->fd, TREE_MARKER);
}

const char *lookup_complete_digest(const struct words *libraries, const char *cache,
				   const char *word)
{
	const char *start = after(word, "sha256:");
	struct words places = { 0 }, found = { 0 }, names;

	if (!start || !*start || digest_hex(word))
		return word;
	list_add(&places, format("%s/%s/trees", cache, cache_part_name(CACHE_VERSION)));
	list_each (library, libraries)
		list_add(&places, path_join(*library, "images"));
	list_each (place, &places) {
		directory_names(AT_FDCWD, *place, &names);
		list_each (name, &names) {
			const char *digest = format("sha256:%s", text_before(*name, "."));

			if (after(digest, word) && digest_hex(digest) &&
			    !words_contain(&found, digest))
				list_add(&found, digest);
		}
	}
	return found.count == 1 ? found.items[0] : word;
}
