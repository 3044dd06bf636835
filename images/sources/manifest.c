#include "images/sources/manifest.h"

#include "images/index/platform.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "runtime/base/text.h"

/* Old releases of Docker and of its registry used the last three media types for a config. */
#define IMAGE_CONFIGS                                                                              \
	"application/vnd.oci.image.config.v1+json application/vnd.docker.container.image.v1+json " \
	"application/octet-stream application/json text/html"
#define MANIFESTS                                                                                  \
	"application/vnd.oci.image.index.* application/vnd.oci.image.manifest.* "                  \
	"application/vnd.docker.distribution.manifest.*"
#define TAR_LAYERS "*.image.*.tar *.image.*.tar[+.]gzip *.image.*.tar[+.]zstd"
/* Apptainer's media type, and the misspelt type that Singularity 3.2 wrote. */
#define SIF_LAYERS "application/vnd.sylabs.sif.layer.v1.sif appliciation/vnd.sylabs.sif.layer.tar"

enum { NESTED_INDEXES_MAX = 16 };

struct blob {
	struct repository *repository;
	struct descriptor descriptor;
	enum tar_kind kind;
};

static const struct blob *new_blob(struct repository *repository, struct descriptor descriptor,
				   enum tar_kind kind)
{
	struct blob *blob = allocate_permanent(sizeof *blob);

	*blob = (struct blob){ repository, descriptor, kind };
	return blob;
}

/* A label or the history may hold a NUL, which a C string cannot. Each becomes U+FFFD. */
static void replace_escaped_nuls(struct bytes *text)
{
	const size_t length = strlen("\\u0000");

	for (size_t i = 0; i + length <= text->size; i += text->data[i] == '\\' ? 2 : 1)
		if (memcmp(text->data + i, "\\u0000", length) == 0)
			memcpy(text->data + i, "\\ufffd", length);
}

json_t *manifest_fetch(struct repository *repository, struct descriptor *wanted, struct error *err)
{
	const char *name = wanted->name ? wanted->name : wanted->digest;
	auto_stream struct stream *stream = repository->open(repository, wanted, err);
	struct bytes text;
	json_t *document = NULL;

	if (!stream)
		return NULL;
	if (wanted->digest)
		stream = stream_verified(stream, wanted->digest);
	if (stream_read_all(stream, MANIFEST_DOCUMENT_MAX, &text, err) == 0) {
		wanted->digest = digest_of_bytes(&text);
		replace_escaped_nuls(&text);
		document = json_parse(&text, err);
	}
	if (!document)
		error_prepend(err, "%s%s", wanted->is_manifest ? "the manifest " : "", name);
	return document;
}

static int read_descriptor(const json_t *object, struct descriptor *descriptor, struct error *err)
{
	*descriptor = (struct descriptor){ .digest = json_text_at(object, "digest"),
					   .size = json_count_at(object, "size") };
	if (!digest_hex(descriptor->digest))
		return fail(err, "its manifest is corrupt, or '%s' is of another kind than sha256",
			    descriptor->digest ? descriptor->digest : "");
	return 0;
}

static const char *platform_of(const json_t *object)
{
	const char *os = json_text_at(object, "os"), *variant = json_text_at(object, "variant");
	const char *architecture = json_text_at(object, "architecture"), *platform = NULL;
	struct error ignored;

	if (architecture)
		platform_parse(format("%s/%s%s%s", os ? os : "linux", architecture,
				      variant ? "/" : "", variant ? variant : ""),
			       &platform, &ignored);
	return platform;
}

int manifest_apply_config(const json_t *config, struct source *source, struct error *err)
{
	const json_t *process = json_object_get(config, "config");
	json_t *labels = json_object_get(process, "Labels");

	source->has_config = true;
	source->oci.config = config;
	source->record.platform = platform_of(config);
	source->record.env = json_words_at(process, "Env");
	source->record.entrypoint = json_words_at(process, "Entrypoint");
	source->record.cmd = json_words_at(process, "Cmd");
	source->record.labels = json_is_object(labels) ? labels : NULL;
	source->record.path_is_from_config = true;
	source->record.config =
		json_permanent(json_is_object(process) ? json_deep_copy(process) : json_object());
	json_object_del(source->record.config, "Labels");
	if (source->record.env.count > LIST_ITEMS_MAX)
		return fail(err, "it sets more than the limit of %d variables; build it with fewer",
			    LIST_ITEMS_MAX);
	return 0;
}

static int read_blob(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct blob *blob = layer->context;
	struct stream *stream = blob->repository->open(blob->repository, &blob->descriptor, err);

	return stream ? tar_read_layer(stream_with_progress(stream), blob->kind,
				       blob->descriptor.digest, sink, err)
		      : -1;
}

int manifest_add_layer(struct repository *repository, struct descriptor blob, enum tar_kind kind,
		       struct source *source, struct error *err)
{
	if (source->layers.count == LAYERS_MAX)
		return fail(err, "it has more than the limit of %d layers; flatten it", LAYERS_MAX);
	source->oci.repository = repository;
	list_add(&source->oci.layers, blob);
	list_add(&source->layers, { digest_hex(blob.digest), blob.size, read_blob,
				    new_blob(repository, blob, kind) });
	return 0;
}

static struct stream *open_sif_blob(const struct source *source, struct error *err)
{
	const struct blob *blob = source->download_context;
	struct stream *stream = blob->repository->open(blob->repository, &blob->descriptor, err);

	return stream ? stream_verified(stream, blob->descriptor.digest) : NULL;
}

static bool has_type(const json_t *descriptor, const char *patterns)
{
	const char *type = json_text_at(descriptor, "mediaType");

	return !type || text_matches(type, patterns);
}

bool manifest_is_known(const json_t *entry)
{
	return has_type(entry, MANIFESTS);
}

/*
 * Detects the misordered layers that Docker 25.0.0 saved. An uncompressed layer has the same digest
 * in the manifest and in the config's diff_ids.
 */
static int check_order(const json_t *config, const struct layers *layers, struct error *err)
{
	struct words ids = json_words_at(json_object_get(config, "rootfs"), "diff_ids");

	for (size_t i = 0; i < layers->count && i < ids.count; i++) {
		const char *digest = format("sha256:%s", layers->items[i].id);

		if (!equal(digest, ids.items[i]) && words_contain(&ids, digest))
			return fail(err, "its manifest and config disagree on the order of the "
					 "layers; save it again, with a Docker other than 25.0.0");
	}
	return 0;
}

static int open_manifest(struct repository *repository, const json_t *manifest,
			 struct source *source, struct error *err)
{
	const json_t *config = json_object_get(manifest, "config"),
		     *layers = json_object_get(manifest, "layers");
	const json_t *layer;
	struct descriptor blob;
	size_t index;

	source->oci.repository = repository;
	json_array_foreach (layers, index, layer) {
		if (!json_text_at(layer, "mediaType") || !has_type(layer, SIF_LAYERS))
			continue;
		if (read_descriptor(layer, &blob, err) < 0)
			return -1;
		source->open_download = open_sif_blob;
		source->download_context = new_blob(repository, blob, TAR_LAYER);
		source->record.file_digest = blob.digest;
		source->record.file_size = blob.size;
		return 0;
	}
	if (json_count_at(manifest, "schemaVersion") == 1)
		return repository_refuse_schema_1(err);
	if (!config || !has_type(config, IMAGE_CONFIGS))
		return fail(err, "it is an artifact and not a container image (its config is %s)",
			    config ? json_text_at(config, "mediaType") : "missing");
	if (read_descriptor(config, &blob, err) < 0 ||
	    !(config = manifest_fetch(repository, &blob, err)) ||
	    manifest_apply_config(config, source, err) < 0)
		return -1;
	source->oci.manifest = manifest;
	json_array_foreach (layers, index, layer) {
		if (!has_type(layer, TAR_LAYERS))
			return fail(err,
				    "layer %zu has the media type %s, and berth reads only tar "
				    "layers that are not encrypted",
				    index + 1, json_text_at(layer, "mediaType"));
		if (read_descriptor(layer, &blob, err) < 0 ||
		    manifest_add_layer(repository, blob, TAR_LAYER, source, err) < 0)
			return -1;
	}
	return check_order(config, &source->layers, err);
}

/* Prefers the exact platform, then a variant of it, then an entry that names no platform. */
static const json_t *choose(const json_t *entries, const char *wanted, struct error *err)
{
	const json_t *entry, *best = NULL;
	struct words offered = { 0 };
	int best_fit = 0;
	size_t index;

	json_array_foreach (entries, index, entry) {
		const char *platform = platform_of(json_object_get(entry, "platform"));
		int fit = !platform			       ? 1
			  : equal(wanted, platform)	       ? 3
			  : platform_matches(wanted, platform) ? 2
							       : 0;

		if (!manifest_is_known(entry))
			continue;
		if (fit > best_fit) {
			best = entry;
			best_fit = fit;
		}
		/* BuildKit's attestations are unknown/unknown. */
		if (platform && !after(platform, "unknown/") && offered.count < 32)
			list_add(&offered, platform);
	}
	if (!best && !offered.count)
		error_set(err, "its index lists no image");
	else if (!best)
		error_set(err,
			  "it is not built for this architecture: it has no platform %s, only "
			  "%s; choose one with --platform, or use another image",
			  wanted, text_join(&offered, ", "));
	return best;
}

/* A nested index without a platform may lack the wanted one, so its siblings remain candidates. */
static const json_t *with_siblings(json_t *children, const json_t *entries, const json_t *opened)
{
	json_t *entry;
	size_t index;

	if (!platform_of(json_object_get(opened, "platform")))
		json_array_foreach (entries, index, entry)
			if (entry != opened)
				json_array_append(children, entry);
	return children;
}

static int descend(struct repository *repository, const json_t *entries, struct descriptor wanted,
		   const char *platform, struct source *source, struct error *err)
{
	for (int opened = 0; opened <= NESTED_INDEXES_MAX; opened++) {
		const json_t *entry = NULL;

		if (entries) {
			entry = choose(entries, platform ? platform : platform_of_host(), err);
			if (!entry || read_descriptor(entry, &wanted, err) < 0)
				return -1;
		}
		wanted.is_manifest = true;

		const json_t *document = manifest_fetch(repository, &wanted, err);
		json_t *children = json_object_get(document, "manifests");

		if (!document)
			return -1;
		source->record.digest = wanted.digest;
		source->oci.top_digest = opened ? source->oci.top_digest : wanted.digest;
		if (!children)
			return open_manifest(repository, document, source, err);
		entries = with_siblings(children, entries, entry);
	}
	return fail(err, "it has more than the limit of %d nested indexes; flatten them",
		    NESTED_INDEXES_MAX);
}

int manifest_open_remote(struct repository *repository, const char *platform, struct source *source,
			 struct error *err)
{
	struct descriptor top = { .digest = source->name->digest, .name = source->name->tag };

	return descend(repository, NULL, top, platform, source, err);
}

int manifest_open_among(struct repository *repository, const json_t *entries, const char *platform,
			struct source *source, struct error *err)
{
	return descend(repository, entries, (struct descriptor){ 0 }, platform, source, err);
}
