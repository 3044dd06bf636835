#include "images/caching/whole_file.h"

#include "images/caching/file_copies.h"
#include "images/caching/shared_cache.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/squashfs/parts.h"
#include "images/store/copy_store.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { READS_AT_ONCE = 16 };

struct original {
	const char *path, *identity;
	const struct dataset_version *version;
	int fd;
	uint64_t size;
};

static int fetch_chunk(void *pages, size_t chunk, struct error *err)
{
	if (local_copy_fetch(pages, chunk, FETCH_AND_CHECK) >= 0) {
		progress_add(COPY_CHUNK);
		return 0;
	}
	/* The thread that met the cause reports it. */
	if (errno == ENODATA)
		return 0;
	return errno == ESTALE ? fail(err, "it changed while it was being copied")
			       : fail_errno(err, "copy it");
}

static int check_pack(const struct original *original, struct local_copy *pages, struct error *err)
{
	const struct dataset_version *version = original->version;
	scoped(verification_free) struct verification verification = { 0 };
	struct backing_file *file = backing_file_new(original->fd, 0, pages);

	if (!file)
		return fail_errno(err, "read %s", original->path);
	if (verification_begin(&verification, version, err) < 0)
		return -1;
	progress_start(format("checking %s@%s", version->name, version->version), version->bytes,
		       false);

	struct squashfs *pack =
		squashfs_open_parts(file, original->fd, (struct copy_finder){ 0 }, err);
	int result = pack ? verification_read_pack(&verification, pack, err) : -1;

	progress_stop();
	if (result == 0)
		return verification_require_intact(&verification, err);
	error_prepend(err, "%s", original->path);
	err->kind = ERROR_DAMAGED;
	return -1;
}

/* Takes over fd. */
static int fill(const struct original *original, int fd, struct error *err)
{
	const struct dataset_version *version = original->version;
	struct local_copy *pages = local_copy_new(fd, original->size);

	if (fd < 0 || local_copy_set_original(pages, original->fd) < 0)
		return fail_errno(err, "copy it");
	progress_start(version ? format("staging %s@%s", version->name, version->version)
			       : format("copying %s", original->path),
		       original->size, true);

	int result = workers_run(local_copy_chunks(pages), READS_AT_ONCE, fetch_chunk, pages, err);

	progress_stop();
	if (result == 0 && !local_copy_is_filling(pages))
		return fail(err, "it is truncated; copy it again");
	return result < 0 || !version ? result : check_pack(original, pages, err);
}

static int copy_for_all(const struct image_request *request, const struct original *original,
			struct node_copy *copy, struct error *err)
{
	scoped(shared_draft_close) struct shared_draft draft;

	if (shared_draft_open(request, original->identity, copy->bytes, &draft, err) < 0)
		return -1;
	if (fill(original, fcntl(draft.fd, F_DUPFD_CLOEXEC, 0), err) < 0)
		return shared_draft_discard(&draft), -1;
	return shared_draft_publish(&draft, original->path, &copy->note, err);
}

static int copy_for_user(const struct store *store, const struct image_request *request,
			 const struct original *original, struct node_copy *copy, struct error *err)
{
	const char *name = copy_name_of_file(original->identity);
	int directory = copy_store_open(store, name, err);

	copy->path = format("%s/" CACHE_COPIES "/%s", store->cache.path, name);
	if (directory < 0 || (copy_is_complete(directory) && !request->checks_copy))
		return directory < 0 ? -1 : 0;
	if (copy_store_reserve(store, directory, copy->bytes,
			       &(struct room_policy){ .configured_limit = request->cache_limit },
			       err) == 0 &&
	    fill(original, openat(directory, COPY_DATA, O_RDWR | O_CREAT | O_CLOEXEC, 0600), err) ==
		    0 &&
	    copy_store_begin_tree(store, directory, err) == 0)
		return copy_store_complete(store, directory, err);
	copy_store_discard(store, name, &directory);
	return -1;
}

int whole_file_copy(const struct store *store, const struct image_request *request,
		    const char *path, const struct dataset_version *version, struct node_copy *copy,
		    struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct original original = { path, fd < 0 ? NULL : file_identity(fd), version, .fd = fd };
	struct stat status;

	if (!original.identity || fstat(fd, &status) < 0)
		return fail_errno(err, "read %s", path);
	original.size = (uint64_t)status.st_size;
	*copy = (struct node_copy){
		path_join(request->shared_cache, copy_name_of_file(original.identity)),
		.bytes = local_copy_room(original.size),
	};
	if (request->for_all)
		return copy_for_all(request, &original, copy, err);

	auto_close int shared = shared_copy_open(request->shared_cache, original.identity);

	return shared >= 0 ? 0 : copy_for_user(store, request, &original, copy, err);
}
