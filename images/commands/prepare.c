#include "images/commands/prepare.h"

#include "images/index/lookup.h"
#include "images/io/anonymous_file.h"
#include "images/sources/open.h"
#include "images/store/eviction.h"
#include "images/store/import_lock.h"

struct preparation {
	const struct image_request *request;
	struct store *store;
	const struct image_name *name;
};

static bool is_ready(const struct preparation *self, const struct image_record *record)
{
	struct image image;

	/* The descriptor stays open, which protects a tree from eviction until we exit. */
	return lookup_image(self->request, &self->store->cache, self->name, record, &image);
}

static int unpack(const struct preparation *self, struct source *source, struct error *err)
{
	if (store_import(self->store, source, self->request->shows_owners, err) < 0)
		return -1;
	eviction_run(self->store,
		     eviction_limit(self->store->cache.fd, self->request->cache_limit));
	return 0;
}

static int unpack_from_library(const struct preparation *self, const char *library,
			       const struct image_record *stored, struct error *err)
{
	const char *path = library_sif_path(library, stored->digest);
	struct image_name name = { .kind = IMAGE_FILE, .text = self->name->text, .path = path };
	struct source source;

	if (source_open(self->request, &name, self->store->staging.fd, &source, err) == 0) {
		source.record = *stored;
		source.has_config = true;
		if (!source.squashfs)
			error_set(err, "it is not a SIF; pull it again");
		else if (source_check(&source, stored->file_digest, err) == 0 &&
			 source_identify(&source, err) == 0 && unpack(self, &source, err) == 0)
			return 0;
	}
	return fail_within(err, "%s", path);
}

/*
 * Uses only the cache and the libraries, never the network. Returns 1 on success, 0 if the source
 * is needed, and -1 on failure.
 */
static int prepare_from_storage(const struct preparation *self, const struct image_record *record,
				struct error *err)
{
	struct image_record stored;

	if (is_ready(self, record))
		return 1;
	if (!record->digest)
		return 0;
	if (store_recover(self->store, record, self->request->shows_owners))
		return 1;

	const char *library = lookup_library(self->request, record->digest, &stored);

	return !library ? 0 : unpack_from_library(self, library, &stored, err) < 0 ? -1 : 1;
}

/* Looks for an image with the same digest that is stored under any name. */
static int prepare_by_digest(const struct preparation *self, struct image_record *record,
			     struct error *err)
{
	struct image_name by_digest = { IMAGE_DIGEST, .key = record->digest,
					.digest = record->digest };
	struct image_record known;

	if (!record->digest ||
	    !lookup_record(self->request, &self->store->cache, &by_digest, &known))
		return 0;
	/* These two fields decide whether the named file itself can be mounted. */
	known.file_size = self->name->kind == IMAGE_FILE ? record->file_size : 0;
	known.squashfs_offset = record->squashfs_offset;

	int result = prepare_from_storage(self, &known, err);

	if (result > 0)
		*record = known;
	return result;
}

static int prepare_from_source(const struct preparation *self, struct source *source,
			       struct error *err)
{
	const struct image_request *request = self->request;
	int staging = self->store->staging.fd, result;

	if (source_open(request, self->name, staging, source, err) < 0)
		return -1;
	if (self->name->kind == IMAGE_DIRECTORY)
		return 0;
	if ((result = prepare_by_digest(self, &source->record, err)))
		return result;
	if (source->open_download) {
		int copy = anonymous_file(staging);

		if (copy < 0)
			return fail_errno(err, "make room for it");
		if (source_download(request, source, copy, err) < 0)
			return -1;
	}
	if (source->squashfs) {
		if (!request->needs_digest && is_ready(self, &source->record))
			return 0;
		if (source_identify(source, err) < 0)
			return -1;
		if (is_ready(self, &source->record))
			return 0;
	}
	return source_check(source, NULL, err) < 0 ? -1 : unpack(self, source, err);
}

/* Makes the request's image ready for a job. Afterwards lookup_image() finds it by the record. */
static int prepare_image(const struct image_request *request, struct store *store,
			 const struct image_name *name, struct image_record *record,
			 struct error *err)
{
	const struct preparation self = { request, store, name };
	scoped(import_lock_release) struct import_lock lock =
		import_lock_acquire(store->cache.fd, name->key, name->text, request->stall_seconds);
	struct source *source = allocate_permanent(sizeof *source);
	bool refresh = lookup_wants_refresh(request, name);
	int result = 0;

	if (!refresh && lookup_record(request, &store->cache, name, record))
		result = prepare_from_storage(&self, record, err);
	if (result > 0)
		return 0;
	if (result == 0 && lookup_check_not_local(request, name, err) < 0)
		return -1;
	if (result == 0 && request->offline && image_is_remote(name))
		return fail(err,
			    "neither the library nor the cache has it, and --pull is never; run "
			    "berth pull first");
	if (result < 0 || prepare_from_source(&self, source, err) < 0 ||
	    store_record_name(store, name, &source->record, err) < 0)
		return store_explain_failure(store, err);
	*record = source->record;
	return 0;
}

int command_provide(const struct image_request *request, struct store *store, struct error *err)
{
	struct image_record record;
	struct image_name name;

	if (image_name_parse(request->images.items[0], request->default_registry, request->platform,
			     &name, err) < 0)
		return -1;
	if (prepare_image(request, store, &name, &record, err) < 0)
		return fail_within(err, "image %s", name.text);
	json_print(record_to_json(&record));
	return 0;
}
