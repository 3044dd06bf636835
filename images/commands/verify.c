#include "images/commands/verify.h"

#include "images/commands/selection.h"
#include "images/commands/signer.h"

#include "images/io/progress.h"
#include "images/sif/part_name.h"
#include "images/sif/write.h"
#include "images/sources/open.h"
#include "images/sources/signatures.h"
#include "images/squashfs/parts.h"
#include "images/store/tree_store.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

struct verdicts {
	json_t *all; /* NULL if results are printed as they come */
	size_t damaged, without_signature, unchecked;
	bool has_damaged_derived;
	struct words intact_parts;
	/* With --key, these hold the result for the image that is reported next. */
	struct keys keys;
	const struct key *signer;
	struct error no_signer;
};

static void report_result(struct verdicts *verdicts, const char *path, int result,
			  const char *method, const struct error *err)
{
	const struct key *signer = result < 0 ? NULL : verdicts->signer;
	bool lacks_signature = result == 0 && verdicts->keys.count && !signer;
	bool is_unchecked = lacks_signature && verdicts->no_signer.number == EHOSTUNREACH;
	const char *detail = result < 0	       ? err->text
			     : lacks_signature ? verdicts->no_signer.text
			     : signer ? format("%s, and it is signed with %s", method, signer->path)
				      : method;
	json_t *entry =
		json_permanent(json_pack("{so sb so}", "path", json_from_text(path), "whole",
					 result == 0, "detail", json_from_text(detail)));

	progress_stop();
	verdicts->damaged += result < 0;
	verdicts->without_signature += lacks_signature && !is_unchecked;
	verdicts->unchecked += is_unchecked;
	if (verdicts->keys.count)
		json_object_set_new(entry, "signed_with",
				    json_from_text(signer ? signer->path : NULL));
	if (verdicts->all)
		json_array_append(verdicts->all, entry);
	else
		printf("%s\n", text_printable(format("%s: %s: %s", path,
						     result < 0	       ? "DAMAGED"
						     : is_unchecked    ? "SIGNATURE NOT CHECKED"
						     : lacks_signature ? "NO VALID SIGNATURE"
								       : "ok",
						     detail)));
}

static void find_signer_in_file(const char *path, struct verdicts *verdicts)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	verdicts->signer = NULL;
	if (is_directory(AT_FDCWD, path))
		error_set(&verdicts->no_signer, UNSIGNABLE);
	else if (verdicts->keys.count)
		verdicts->signer = file_signer(fd, path, &verdicts->keys, &verdicts->no_signer);
}

/* A library's SIF may hold the signature. Otherwise it is where the image came from. */
static void find_signer_of_stored(const struct image_request *request, const struct store *store,
				  const struct image_name *name, const struct stored_image *image,
				  struct verdicts *verdicts)
{
	find_signer_in_file(image->path, verdicts);
	if (image->record.build) {
		verdicts->signer = NULL;
		error_set(&verdicts->no_signer, BUILT_UNSIGNED);
	} else if (verdicts->keys.count && !verdicts->signer &&
		   signer_has_origin(request, name, image->record.digest)) {
		verdicts->signer = signer_at_origin(request, store, name, image->record.digest,
						    &verdicts->keys, &verdicts->no_signer);
	}
}

/* Many images may share a part, and it is read only once. */
static int check_part(struct verdicts *verdicts, const char *library, const char *name,
		      struct error *err)
{
	const char *path = library_part_path(library, name);

	if (words_contain(&verdicts->intact_parts, path))
		return 0;
	if (part_check_file(path, name, err) < 0)
		return fail_within(err, "its part %s", path);
	list_add(&verdicts->intact_parts, path);
	return 0;
}

static int check_in_library(const struct stored_image *image, struct verdicts *verdicts,
			    struct error *err)
{
	struct words parts = json_words_at(image->record.build, "parts");
	int result = sif_check_file(image->path, image->record.file_digest, err);

	list_each (name, &parts)
		if (result == 0)
			result = check_part(verdicts, image->library, *name, err);
	verdicts->has_damaged_derived |= result < 0 && parts.count;
	return result;
}

static void verify_stored(const struct stored_image *image, struct verdicts *verdicts)
{
	auto_close int tree = image->library ? -1 : open(image->path, O_LIST);
	struct error err;

	progress_start(format("verifying %s", image->path), image->size, false);
	if (image->library)
		report_result(verdicts, image->path, check_in_library(image, verdicts, &err),
			      image->record.build ? "each part matches its SHA-256"
						  : "it matches its SHA-256",
			      &err);
	else
		report_result(verdicts, image->path, tree_store_check(tree, true, &err),
			      "each file matches its CRC-32", &err);
}

static int check_with_parts(const struct source *source, struct verdicts *verdicts,
			    struct error *err)
{
	const char *library = path_parent(path_parent(source->name->path));

	for (size_t i = 1; i < squashfs_part_count(source->squashfs); i++)
		if (check_part(verdicts, library,
			       squashfs_lower_name(squashfs_part(source->squashfs, i)), err) < 0)
			return -1;
	return sif_check(source->file, &source->sif, err);
}

static int discard(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		   struct error *err)
{
	(void)sink;
	(void)entry;
	return contents ? stream_drain(contents, err) : 0;
}

static int read_layer(void *source, size_t index, struct error *err)
{
	const struct layer *layer = &((const struct source *)source)->layers.items[index];

	return layer->read(layer, &(struct entry_sink){ discard }, err);
}

static void verify_path(const struct image_request *request, const struct store *store,
			const struct image_name *name, struct verdicts *verdicts)
{
	struct source *source = allocate_permanent(sizeof *source);
	struct error err;
	int result = source_open(request, name, store->staging.fd, source, &err);

	find_signer_in_file(name->path, verdicts);
	if (result == 0 && source->sif.checksum_offset) {
		bool by_verdict =
			verdicts->keys.count && !verdicts->signer &&
			(verdicts->signer = signer_of_pulled_file(
				 request, source->file, &verdicts->keys, &verdicts->no_signer));

		report_result(verdicts, name->text, check_with_parts(source, verdicts, &err),
			      by_verdict ? "it is unchanged since berth pull checked its image"
					 : "it matches its SHA-256",
			      &err);
		return;
	}
	if (result == 0 && source->squashfs)
		result = source_identify(source, &err);
	if (result == 0)
		result = source_each_layer(source, "verifying", read_layer, source, &err);
	report_result(verdicts, name->text, result,
		      source->has_config ? "each layer matches its digest"
		      : source->squashfs && squashfs_has_checksums(source->squashfs)
			      ? "each block matches its checksum"
			      : "each file can be read, but it records no digest to compare with",
		      &err);
}

static void verify_all(const struct image_request *request, const struct store *store,
		       const struct selection *found, struct verdicts *verdicts)
{
	list_each (image, &found->images) {
		find_signer_of_stored(request, store, &found->name, image, verdicts);
		verify_stored(image, verdicts);
	}
}

static int verify_word(const struct image_request *request, const struct store *store,
		       const char *word, struct verdicts *verdicts, struct error *err)
{
	const struct keys keys = verdicts->keys;
	struct selection found;

	if (selection_find(request, store, word, &found, err) < 0)
		return -1;
	if (found.name.path && !(found.by_digest && found.images.count)) {
		verify_path(request, store, &found.name, verdicts);
		/* The signature is the file's, so its copies are only checked for damage. */
		verdicts->keys.count = 0;
	} else if (!found.images.count) {
		if (!verdicts->keys.count || !image_is_remote(&found.name))
			return fail(err, "image %s: " NOT_STORED, found.name.text);
		verdicts->signer = signer_at_origin(request, store, &found.name, NULL,
						    &verdicts->keys, &verdicts->no_signer);
		report_result(verdicts, found.name.text, 0, "it is not stored here", err);
	}
	verify_all(request, store, &found, verdicts);
	verdicts->keys = keys;
	return 0;
}

int command_verify(const struct image_request *request, struct store *store, struct error *err)
{
	struct verdicts verdicts = { .all = request->json ? json_permanent(json_array()) : NULL };

	if (keys_load_public(&request->keys, &verdicts.keys, err) < 0)
		return -1;
	if (!request->images.count) {
		const struct selection all = { .name.kind = IMAGE_DIGEST,
					       .images = selection_all(request, store) };

		if (!all.images.count && verdicts.keys.count)
			return fail(err, "no image is stored, so no signature was checked; name "
					 "the image to verify");
		verify_all(request, store, &all, &verdicts);
	}
	list_each (word, &request->images)
		if (verify_word(request, store, *word, &verdicts, err) < 0)
			return -1;
	if (verdicts.all)
		json_print(verdicts.all);
	if (verdicts.damaged)
		return fail(err,
			    "%zu damaged; berth pull mends the library, berth image prune clears "
			    "the cache, and any other file has to be copied or made again%s",
			    verdicts.damaged,
			    verdicts.has_damaged_derived ? "; for a derived image, " MEND_DERIVED
							 : "");
	if (verdicts.without_signature)
		return fail(err, "%zu without a valid signature; do not use %s",
			    verdicts.without_signature,
			    verdicts.without_signature > 1 ? "them" : "it");
	if (verdicts.unchecked)
		return fail(err,
			    "%zu not checked, as the signature is in a registry that cannot be "
			    "reached; verify where there is a network",
			    verdicts.unchecked);
	return 0;
}
