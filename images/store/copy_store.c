#include "images/store/copy_store.h"

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* An eviction locks a copy briefly, to test whether it is idle. */
enum { ATTEMPTS_MAX = 100 };
#define RETRY_SECONDS 0.01

int copy_store_open(const struct store *store, const char *name, struct error *err)
{
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		if (make_directories(store->cache.fd, path_join(CACHE_COPIES, name), 0700) < 0)
			break;

		int copy = copy_open(&store->cache, name);

		if (copy >= 0)
			return copy;
		clock_sleep(RETRY_SECONDS);
	}
	return fail_errno(err, "write to %s", store->cache.path);
}

int copy_write_number(int directory, const char *path, uint64_t number)
{
	/* The width is fixed and the file is not truncated, so a reader never finds it empty. */
	const char *text = format("%20ju\n", (uintmax_t)number);
	auto_close int fd = openat(directory, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int copy_store_reserve(const struct store *store, int copy, uint64_t bytes,
		       const struct room_policy *policy, struct error *err)
{
	uint64_t before = copy_read_number(copy, COPY_SIZE), allowed = 0;

	if (bytes > before && eviction_find_room(store, bytes - before, policy, &allowed, err) < 0)
		return -1;
	if (copy_write_number(copy, COPY_SIZE, bytes) < 0)
		return fail_errno(err, "write to %s", store->cache.path);
	/* The size is written first, so that two processes cannot both take the last room. */
	if (bytes <= before || eviction_run(store, allowed) <= allowed)
		return 0;
	copy_write_number(copy, COPY_SIZE, before);
	errno = ENOSPC;
	return fail_errno(err, "another job has just taken the room in %s", store->cache.path);
}

int copy_store_begin_tree(const struct store *store, int copy, struct error *err)
{
	if ((tree_make_marker(copy) < 0 && errno != EEXIST) || tree_stamp(copy) < 0)
		return fail_errno(err, "write to %s", store->cache.path);
	return 0;
}

int copy_store_complete(const struct store *store, int copy, struct error *err)
{
	return file_write(copy, COPY_COMPLETE, "", 0, 0600) < 0
		       ? fail_errno(err, "write to %s", store->cache.path)
		       : 0;
}

void copy_store_discard(const struct store *store, const char *name, int *copy)
{
	close_fd(copy);
	store_discard(store, path_join(CACHE_COPIES, name));
}
