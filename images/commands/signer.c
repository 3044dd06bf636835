#include "images/commands/signer.h"

#include "images/index/lookup.h"
#include "images/index/verdicts.h"
#include "images/io/anonymous_file.h"
#include "images/io/digest.h"
#include "images/sif/table.h"
#include "images/sources/open.h"
#include "images/sources/signatures.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static bool find_origin(const struct image_request *request, const struct image_name *name,
			const char *digest, struct image_name *origin)
{
	struct image_record record;

	*origin = *name;
	if (image_is_remote(name) && !lookup_local_name(request, name, &record))
		return true;
	if (!digest ||
	    (!lookup_library(request, digest, &record) &&
	     !record_read(AT_FDCWD,
			  format("%s/%s/%s/" TREE_RECORD, request->cache,
				 cache_part_name(CACHE_VERSION), cache_tree_path(digest)),
			  &record)))
		return false;
	return !record.build && image_name_of_origin(record.reference, origin);
}

bool signer_has_origin(const struct image_request *request, const struct image_name *name,
		       const char *digest)
{
	struct image_name origin;

	return find_origin(request, name, digest, &origin);
}

static const struct key *from_download(const struct image_request *request,
				       const struct store *store, struct source *source,
				       const char *digest, const struct keys *keys,
				       struct error *err)
{
	auto_close int copy = anonymous_file(store->staging.fd);

	if (copy < 0)
		return error_set_errno(err, "make room for it"), NULL;
	if (source_download(request, source, copy, err) < 0)
		return NULL;
	if (digest && source->name->kind == IMAGE_URL && digest_check_file(copy, digest, err) < 0)
		return error_set(err, "its server now has another file; run berth pull"), NULL;
	return file_signer(copy, source->name->text, keys, err);
}

static bool is_for(const struct source *source, const char *digest)
{
	return !digest || source->name->kind == IMAGE_URL || equal(digest, source->record.digest) ||
	       equal(digest, source->oci.top_digest);
}

static const struct key *from_source(const struct image_request *request, const struct store *store,
				     struct source *source, const char *digest,
				     const struct keys *keys, struct error *err)
{
	const struct key *key =
		source->name->kind == IMAGE_REGISTRY ? source_cosigner(source, keys, err) : NULL;

	return key || !source->open_download
		       ? key
		       : from_download(request, store, source, digest, keys, err);
}

const struct key *signer_at_origin(const struct image_request *request, const struct store *store,
				   const struct image_name *name, const char *digest,
				   const struct keys *keys, struct error *err)
{
	struct image_request looking = *request;
	struct image_name origin;
	struct source source;

	looking.policy.signature_file = NULL;
	if (!find_origin(request, name, digest, &origin))
		return error_set(err, UNSIGNABLE), NULL;
	if (request->offline)
		return error_set(err,
				 "no signature of it is known here, and --pull is never; run berth "
				 "pull first"),
		       NULL;
	if (source_open(&looking, &origin, store->staging.fd, &source, err) < 0)
		return error_prepend(err, "look for its signature"), NULL;
	if (is_for(&source, digest))
		return from_source(&looking, store, &source, digest, keys, err);

	/* The tag has moved, so only a signature on the old manifest itself can be found. */
	origin.digest = digest;
	origin.tag = NULL;

	const struct key *key = source_open(&looking, &origin, store->staging.fd, &source, err) < 0
					? NULL
					: from_source(&looking, store, &source, digest, keys, err);

	if (!key)
		error_append(err, "the tag now stands for a newer image, which berth pull fetches");
	return key;
}

static bool may_be_from_pull(int fd)
{
	struct sif_table table;
	struct error ignored;
	struct sif sif;

	return sif_read(fd, &sif, &ignored) > 0 && sif.checksum_offset && !sif.is_delta &&
	       sif_table_read(fd, &table, &ignored) > 0 && !sif_table_count(&table, SIF_SIGNATURE);
}

const struct key *signer_of_pulled_file(const struct image_request *request, int fd,
					const struct keys *keys, struct error *err)
{
	struct image_request looking = *request;
	struct error ignored;
	const char *digest;

	if (digest_of_file(fd, &digest, &ignored) < 0)
		return NULL;
	list_each (key, keys) {
		looking.policy.trusted_keys = words_of(key->path);
		if (verdict_find(&looking, digest))
			return key;
	}
	if (may_be_from_pull(fd))
		error_append(
			err,
			"if you built it, use berth sign; if it was pulled from a signed "
			"image, repeat berth pull -o FILE IMAGE while require_signature is on");
	return NULL;
}
