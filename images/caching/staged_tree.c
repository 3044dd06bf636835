#include "images/caching/staged_tree.h"

#include <sys/param.h>

#include "images/caching/tree_copy.h"
#include "images/datasets/batch.h"
#include "images/io/progress.h"
#include "images/store/copy_store.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define SIGNATURE "signature"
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

static int add_to_signature(const struct visit *visit, void *signature)
{
	const struct stat *status = &visit->status;
	const int64_t facts[] = { status->st_mode, status->st_size, status->st_mtim.tv_sec,
				  status->st_mtim.tv_nsec };

	*(uint64_t *)signature += text_hash(visit->path, bytes_hash(facts, sizeof facts, 0));
	return WALK_ON;
}

/* The result differs once a file of the copy has been deleted or changed. */
static uint64_t signature_of(int copy)
{
	struct visit top = { .path = "" };
	uint64_t signature = 0;

	if (fstatat(copy, COPY_DATA, &top.status, 0) == 0)
		add_to_signature(&top, &signature);
	tree_walk(copy, COPY_DATA, add_to_signature, &signature);
	return signature;
}

/* Returns 1 if the copy is complete, and 0 if it has its room and has to be filled. */
static int open_copy(struct staging *self, struct error *err)
{
	const struct store *store = self->store;

	self->copy->path = format("%s/" CACHE_COPIES "/%s", store->cache.path, self->name);
	if ((self->directory = copy_store_open(store, self->name, err)) < 0)
		return -1;

	bool was_complete = copy_is_complete(self->directory);

	if (was_complete &&
	    copy_read_number(self->directory, SIGNATURE) == signature_of(self->directory))
		return 1;
	/* Nothing is synced, so what an earlier boot has left may have any contents. */
	if (was_complete || !tree_is_current(self->directory)) {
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
	if (result == 0 &&
	    copy_write_number(self->directory, SIGNATURE, signature_of(self->directory)) < 0)
		result = fail_errno(err, "write to %s", self->copy->path);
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
	    tree_listing_read(top, NO_STAMPS, &listing, err) < 0 ||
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

static int check_unchanged(const char *path, const struct tree_listing *before, struct error *err)
{
	struct tree_listing now;

	if (tree_listing_read(path, FRESH_STAMPS, &now, err) < 0)
		return -1;
	return now.signature == before->signature
		       ? 0
		       : fail(err, "%s changed while it was being copied", path);
}

static int stage_as_listed(struct staging self, const char *path, const char *prefix,
			   enum stamps stamps, struct error *err)
{
	struct tree_listing listing;

	if (tree_listing_read(path, stamps, &listing, err) < 0)
		return -1;
	self.name = format("%s%016jx", prefix, (uintmax_t)listing.signature);
	*self.copy = (struct node_copy){ .bytes = listing.bytes };
	eviction_drop_copies(self.store, prefix, self.name);

	int result = open_copy(&self, err);

	if (result == 0) {
		outwait_last_change(listing.last_change);
		result = copy_tree(
			&self, path,
			(struct tree_copying){ path, .listing = &listing, .has_stamps = true },
			err);
	}
	if (result == 0 || (result > 0 && stamps != FRESH_STAMPS))
		result = check_unchanged(path, &listing, err) < 0 ? -1 : result;
	return conclude(&self, result, err);
}

static bool has_copy(const struct store *store, const char *prefix)
{
	struct words names = { 0 };

	directory_names(store->cache.fd, CACHE_COPIES, &names);
	list_each (name, &names)
		if (after(*name, prefix))
			return true;
	return false;
}

/*
 * A new copy is compared with fresh stamps afterwards, so cached ones will do before it. If those
 * were stale, the comparison fails, and a second attempt starts from the truth.
 */
int stage_unpublished_tree(const struct store *store, const struct image_request *request,
			   const char *path, struct node_copy *copy, struct error *err)
{
	const char *prefix = format("dataset-%016jx-", (uintmax_t)text_hash(path, 0));
	const struct staging self = { store, request, NULL, -1, copy };

	if (!has_copy(store, prefix) &&
	    stage_as_listed(self, path, prefix, CACHED_STAMPS, err) == 0)
		return 0;
	return stage_as_listed(self, path, prefix, FRESH_STAMPS, err);
}
