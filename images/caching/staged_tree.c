#include "images/caching/staged_tree.h"

#include <sys/param.h>

#include "images/caching/tree_copy.h"
#include "images/datasets/batch.h"
#include "images/io/progress.h"
#include "images/store/copy_store.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* What a file takes beyond its bytes, on average. */
#define BYTES_PER_FILE (2 * KIB)
/* How coarse a file's times may be, with and without fractions of a second. */
#define TICK_SECONDS 0.02
#define WHOLE_TICK_SECONDS 2.0

struct staging {
	const struct store *store;
	const struct image_request *request;
	const char *name; /* of the copy */
	int directory;
	struct node_copy *copy;
};

/* Returns 1 if the copy is complete, and 0 if it has its room and has to be filled. */
static int open_copy(struct staging *self, struct error *err)
{
	const struct store *store = self->store;

	self->copy->path = format("%s/" CACHE_COPIES "/%s", store->cache.path, self->name);
	if ((self->directory = copy_store_open(store, self->name, err)) < 0)
		return -1;
	if (copy_is_complete(self->directory))
		return 1;
	/* Nothing is synced, so what an earlier boot has left may have any contents. */
	if (!tree_is_current(self->directory)) {
		copy_store_discard(store, self->name, &self->directory);
		if ((self->directory = copy_store_open(store, self->name, err)) < 0 ||
		    copy_store_begin_tree(store, self->directory, err) < 0)
			return -1;
	}
	return copy_store_reserve(
		store, self->directory, self->copy->bytes,
		&(struct room_policy){ .configured_limit = self->request->cache_limit }, err);
}

static int copy_tree(const struct staging *self, const char *label, struct tree_copying copying,
		     struct error *err)
{
	copying.to = path_join(self->copy->path, COPY_DATA);
	progress_start(format("staging %s", label), self->copy->bytes, true);

	int result = tree_copy_listed(&copying, err);

	progress_stop();
	return result;
}

static int conclude(struct staging *self, int result, struct error *err)
{
	if (result >= 0)
		return result ? 0 : copy_store_complete(self->store, self->directory, err);
	copy_store_discard(self->store, self->name, &self->directory);
	return -1;
}

static int copy_version(const struct staging *self, const struct dataset_version *version,
			struct error *err)
{
	scoped(verification_free) struct verification verification = { 0 };
	const char *top = path_real(catalog_contents(version));
	struct tree_listing listing;

	if (!top)
		return fail_errno(err, "open %s", catalog_contents(version));
	if (verification_begin(&verification, version, err) < 0 ||
	    tree_listing_read(top, false, &listing, err) < 0 ||
	    copy_tree(self, format("%s@%s", version->name, version->version),
		      (struct tree_copying){ top, .listing = &listing, .sink = &verification.sink },
		      err) < 0)
		return -1;
	return verification_require_intact(&verification, err);
}

int stage_published_tree(const struct store *store, const struct image_request *request,
			 const struct dataset_version *version, struct node_copy *copy,
			 struct error *err)
{
	const char *manifest = catalog_manifest(version);
	struct stat status;

	if (stat(manifest, &status) < 0)
		return fail_errno(err, "examine %s", manifest);

	struct staging self = { store, request,
				format("dataset-%016jx",
				       (uintmax_t)text_hash(manifest, stamp_of(&status))),
				-1, copy };

	*copy = (struct node_copy){ .bytes = version->bytes + version->files * BYTES_PER_FILE };

	int result = open_copy(&self, err);

	return conclude(&self, result ? result : copy_version(&self, version, err), err);
}

/* Until the clock has moved on, a second change to a file could leave its times as they are. */
static void outwait_last_change(struct timespec change)
{
	double tick = change.tv_nsec ? TICK_SECONDS : WHOLE_TICK_SECONDS;

	clock_sleep(MIN(clock_seconds(change) + tick - clock_unix(), tick));
}

int stage_unpublished_tree(const struct store *store, const struct image_request *request,
			   const char *path, struct node_copy *copy, struct error *err)
{
	const char *prefix = format("dataset-%016jx-", (uintmax_t)text_hash(path, 0));
	struct tree_listing listing;

	if (tree_listing_read(path, true, &listing, err) < 0)
		return -1;

	struct staging self = { store, request,
				format("%s%016jx", prefix, (uintmax_t)listing.signature), -1,
				copy };

	*copy = (struct node_copy){ .bytes = listing.bytes };
	eviction_drop_copies(store, prefix, self.name);

	int result = open_copy(&self, err);

	if (result == 0) {
		outwait_last_change(listing.last_change);
		result = copy_tree(
			&self, path,
			(struct tree_copying){ path, .listing = &listing, .has_stamps = true },
			err);
	}
	return conclude(&self, result, err);
}
