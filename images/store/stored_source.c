#include "images/store/stored_source.h"

#include "images/index/origin.h"
#include "images/io/anonymous_file.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/sif/file_digest.h"
#include "images/sif/write.h"
#include "images/sources/open.h"
#include "images/store/convert.h"
#include "images/store/layer_store.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

bool stored_source_from_cache(const struct store *store, const struct image_name *name,
			      const struct image_record *record, struct source *source)
{
	*source = (struct source){ name, *record, .file = -1,
				   .has_config = record_is_of_oci_layers(record) };
	source->record.build = NULL;
	list_each (id, &record->layers) {
		struct layer layer;

		if (!layer_store_open(store->cache.fd, *id, &layer))
			return false;
		list_add(&source->layers, layer);
	}
	return source->layers.count;
}

const char *stored_source_find_derived(const struct source *source, struct image_record *record)
{
	const char *digest, *library;
	struct error ignored;

	if (!source->sif.is_delta || !source->name->path ||
	    digest_of_file(source->file, &digest, &ignored) < 0)
		return NULL;
	library = path_parent(path_parent(source->name->path));
	return record_read(AT_FDCWD, library_record_path(library, digest), record) &&
			       record->build && record->digest && equal(record->digest, digest)
		       ? library
		       : NULL;
}

static int open_in_library(const struct image_request *request, const struct store *store,
			   const struct image_name *name, const char *library,
			   const struct image_record *record, struct source *source,
			   struct error *err)
{
	struct image_name *file = allocate_permanent(sizeof *file);

	*file = (struct image_name){ IMAGE_FILE, name->text,
				     .path = library_sif_path(library, record->digest) };
	if (source_open(request, file, store->staging.fd, source, err) < 0)
		return fail_within(err, "%s", file->path);
	if (!source->squashfs)
		return fail(err, "%s is not a SIF; pull it again", file->path);
	source->record = *record;
	source->record.layers = (struct words){ 0 };
	return 0;
}

static int open_unstored(const struct image_request *request, const struct store *store,
			 const struct image_name *name, struct source *source, struct error *err)
{
	struct image_record derived;

	if (lookup_check_not_local(request, name, err) < 0 ||
	    source_open(request, name, store->staging.fd, source, err) < 0)
		return -1;
	if (stored_source_find_derived(source, &derived))
		source->record = derived;
	if (!source->open_download)
		return 0;

	int copy = anonymous_file(store->staging.fd);

	return copy < 0 ? fail_errno(err, "make room for it")
			: source_download(request, source, copy, err);
}

int stored_source_open(const struct image_request *request, const struct store *store,
		       const struct image_name *name, struct source *source, struct error *err)
{
	struct image_record named = { 0 }, stored;
	bool is_stored = !name->path && (name->kind != IMAGE_DAEMON || request->offline) &&
			 lookup_record(request, &store->cache, name, &named) && named.digest;

	if ((is_stored || name->path) && origin_check_stored(request, name, &named, err) < 0)
		return -1;
	if (!is_stored)
		return open_unstored(request, store, name, source, err);

	const char *library = lookup_library(request, named.digest, &stored);

	if (!library)
		return stored_source_from_cache(store, name, &named, source)
			       ? 0
			       : open_unstored(request, store, name, source, err);
	if (image_is_remote(name) && !named.is_tag)
		stored.reference = named.reference;
	return open_in_library(request, store, name, library, &stored, source, err);
}

/* A SIF is copied unchanged, so that it keeps its signatures and other objects. */
static int copy_sif(const struct source *source, int fd, struct error *err)
{
	const char *digest = source->record.file_digest;
	struct stat status;

	if (fstat(source->file, &status) < 0)
		return fail_errno(err, "read it");
	progress_start(format("copying %s", source->name->text), (uint64_t)status.st_size, false);

	auto_stream struct stream *stream =
		stream_with_progress(stream_from_file(source->file, 0, (uint64_t)status.st_size));
	int result = stream_write_to(stream, fd, err);

	progress_stop();
	if (result == 0 && ((digest && sif_check_digest(fd, digest, err) < 0) ||
			    (source->sif.checksum_offset && sif_check(fd, &source->sif, err) < 0)))
		return fail_advice(err, "get a good copy, or build it again");
	return result;
}

int stored_source_write_sif(const struct store *store, struct source *source, int fd,
			    struct error *err)
{
	if (source->sif.is_sif && !source->sif.is_delta)
		return copy_sif(source, fd, err);
	if (source_check(source, source->record.file_digest, err) < 0)
		return -1;
	if (source->sif.is_delta) {
		if (source_identify(source, err) < 0)
			return -1;
		/* That digest is the delta's. The result is identified by its own SHA-256. */
		source->record.digest = NULL;
		source->record.build = NULL;
	}
	return convert_to_sif(source, store, fd, err);
}
