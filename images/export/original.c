#include "images/export/original.h"

#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/layers/decompress.h"
#include "images/sources/open.h"
#include "runtime/base/text.h"

enum { DOWNLOADS_AT_ONCE = 4 };

struct attempt {
	const struct original_search *search;
	const char *repository; /* the one that the image was pulled from, or NULL */
	struct source source;
	struct original *original;
	struct LIST_OF(size_t) missing; /* the indexes of the layers to fetch */
};

/* Docker's media types differ from OCI's only in name. */
static const char *layer_type(const json_t *manifest, size_t index)
{
	const char *type = json_text_at(json_array_get(json_object_get(manifest, "layers"), index),
					"mediaType");

	return !type || ends_with(type, "gzip") ? OCI_TAR "+gzip"
	       : ends_with(type, "zstd")	? OCI_TAR "+zstd"
						: OCI_TAR;
}

static int list_layers(struct attempt *self, struct error *err)
{
	const struct oci_documents *oci = &self->source.oci;
	struct words ids = json_words_at(json_object_get(oci->config, "rootfs"), "diff_ids");

	if (!oci->config)
		return fail(err, "it is not an OCI image");
	if (!equal(self->source.record.digest, self->search->digest))
		return fail(err, "it has changed since berth read it");
	if (ids.count != oci->layers.count)
		return fail(err, "its manifest and config disagree on the layers");
	*self->original = (struct original){ .config = oci->config };
	for (size_t i = 0; i < ids.count; i++)
		list_add(&self->original->layers,
			 { { layer_type(oci->manifest, i), oci->layers.items[i].digest,
			     oci->layers.items[i].size, NULL, -1 },
			   .diff_id = ids.items[i] });
	return 0;
}

static int find_missing(struct attempt *self, struct error *err)
{
	struct destination *destination = self->search->destination;
	const struct layer_blobs *layers = &self->original->layers;

	for (size_t i = 0; i < layers->count; i++) {
		int has = !self->source.oci.manifest
				  ? 0
				  : destination->has(destination, layers->items[i].blob.digest,
						     self->repository, err);

		if (has < 0)
			return -1;
		if (!has)
			list_add(&self->missing, i);
	}
	return 0;
}

/* An old docker save archive has no manifest, and knows a layer only by its diff_id. */
static int compress_saved_layer(const struct attempt *self, size_t index, struct error *err)
{
	const struct oci_documents *oci = &self->source.oci;
	const struct descriptor *wanted = &oci->layers.items[index];
	auto_stream struct stream *stored = oci->repository->open(oci->repository, wanted, err);
	auto_stream struct stream *plain =
		stored ? stream_decompressed(stored = stream_with_progress(stored), err) : NULL;

	if (!plain)
		return -1;
	plain = stream_verified(plain, wanted->digest);
	return blob_from_tar(plain, self->search->staging,
			     &self->original->layers.items[index].blob, err);
}

static int fetch_layer(void *context, size_t item, struct error *err)
{
	const struct attempt *self = context;
	size_t index = self->missing.items[item];

	return self->source.oci.manifest
		       ? blob_fetch(self->source.oci.repository, self->search->staging,
				    &self->original->layers.items[index].blob, err)
		       : compress_saved_layer(self, index, err);
}

static int fetch_missing(struct attempt *self, struct error *err)
{
	const struct layer_blobs *layers = &self->original->layers;
	uint64_t total = 0;

	if (!self->missing.count)
		return 0;
	list_each (index, &self->missing)
		total += layers->items[*index].blob.size;
	progress_start(format("fetching the layers of %s", self->search->name), total, false);

	int result =
		workers_run(self->missing.count, self->source.oci.manifest ? DOWNLOADS_AT_ONCE : 1,
			    fetch_layer, self, err);

	progress_stop();
	list_each (layer, layers)
		if (result < 0)
			close_fd(&layer->blob.fd);
	return result;
}

static int read_document(const struct attempt *self, const char *type, const char *digest,
			 struct blob *blob, struct error *err)
{
	const struct descriptor wanted = { digest, .is_manifest = equal(type, OCI_MANIFEST) };
	struct repository *repository = self->source.oci.repository;
	auto_stream struct stream *stream = repository->open(repository, &wanted, err);
	struct bytes text;

	if (!stream || stream_read_all(stream = stream_verified(stream, digest),
				       MANIFEST_DOCUMENT_MAX, &text, err) < 0)
		return -1;
	*blob = blob_from_text(type, text);
	return 0;
}

static int read_documents(const struct attempt *self, struct error *err)
{
	const json_t *manifest = self->source.oci.manifest,
		     *config = json_object_get(manifest, "config");
	const char *type = json_text_at(manifest, "mediaType"),
		   *config_type = json_text_at(config, "mediaType");

	if ((type && !equal(type, OCI_MANIFEST)) || !config_type || !equal(config_type, OCI_CONFIG))
		return 0;
	if (read_document(self, OCI_CONFIG, json_text_at(config, "digest"),
			  &self->original->config_blob, err) < 0)
		return -1;
	return read_document(self, OCI_MANIFEST, self->search->digest,
			     &self->original->manifest_blob, err);
}

static int try_place(struct attempt self, const struct image_name *name, bool uses_mirrors,
		     struct error *err)
{
	struct image_request *request = allocate_permanent(sizeof *request);

	*request = *self.search->request;
	request->platform = self.search->platform;
	request->mirrors = uses_mirrors ? request->mirrors : (struct words){ 0 };
	if (source_open(request, name, self.search->staging, &self.source, err) < 0 ||
	    list_layers(&self, err) < 0 || read_documents(&self, err) < 0)
		return error_is_out_of_room(err) ? -1 : 0;
	if (find_missing(&self, err) < 0)
		return -1;
	return fetch_missing(&self, err) == 0 ? 1 : error_is_out_of_room(err) ? -1 : 0;
}

/* The manifest is asked for by its digest, so it does not matter who serves it. */
static int try_registry(const struct attempt *self, const char *registry, const char *repository,
			bool uses_mirrors, struct error *err)
{
	const struct image_name name = { IMAGE_REGISTRY, self->search->name, .registry = registry,
					 .repository = repository, .digest = self->search->digest };

	return try_place(*self, &name, uses_mirrors, err);
}

/* If a layout's tag has moved on, another tag may still have the image. */
static int try_path(const struct attempt *self, struct image_name name, struct error *err)
{
	struct error ignored;
	int found = try_place(*self, &name, false, err);
	bool was_tagged = name.tag || name.kind == IMAGE_LAYOUT;

	name.tag = self->search->digest;
	return found || !was_tagged ? found : try_place(*self, &name, false, &ignored) > 0;
}

static int try_own_source(const struct attempt *self, const struct image_name *own,
			  struct error *err)
{
	if (own->kind == IMAGE_REGISTRY)
		return try_registry(self, own->registry, own->repository, true, err);
	if (own->kind == IMAGE_FILE || own->kind == IMAGE_LAYOUT)
		return try_path(self, *own, err);
	return error_set(err, "it is not an OCI image"), 0;
}

static bool parse_own_name(const struct original_search *search, struct image_name *own,
			   struct error *err)
{
	const char *word = text_matches(search->name, "/* *://* sha256:*")
				   ? search->name
				   : format("docker://%s", search->name);

	if (image_name_parse(word, NULL, search->platform, own, err) == 0)
		return true;
	*own = (struct image_name){ 0 };
	if (*word == '/')
		error_set(err, "it is no longer there");
	return false;
}

int original_obtain(const struct original_search *search, struct original *original,
		    struct error *err)
{
	const struct image_name *target = search->target;
	struct image_name own;
	struct error unusable;
	bool is_named = parse_own_name(search, &own, &unusable);
	const struct attempt self = { search, own.repository, .original = original };
	int found =
		target ? try_registry(&self, target->registry, target->repository, false, err) : 0;

	/* A site's registry often has a copy of the base under the same name. */
	if (!found && target && own.repository && !equal(own.registry, target->registry))
		found = try_registry(&self, target->registry, own.repository, false, err);
	if (!found && !is_named)
		*err = unusable;
	else if (!found)
		found = try_own_source(&self, &own, err);
	if (found <= 0)
		*original = (struct original){ 0 };
	else if (own.registry)
		original->reference = own.text;
	return found;
}
