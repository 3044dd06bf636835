#include "images/export/oci_image.h"

#include "images/export/config.h"
#include "images/export/original.h"
#include "images/io/anonymous_file.h"
#include "images/io/progress.h"
#include "images/sources/deltas.h"
#include "images/squashfs/parts.h"
#include "images/store/convert.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define SCRIPTS ".singularity.d"

struct assembly {
	const struct export *export;
	struct destination *destination;
	struct image_record record;
	const char *base_name, *base_digest; /* of the base, or of an image that is not derived */
	struct original original;
	struct squashfs *image;
	struct squashfs *exported; /* the part that the layers so far add up to, or NULL */
	json_t *config, *layers;
	uint64_t size;
};

static int add_blob(struct assembly *self, struct blob *blob, struct error *err)
{
	json_array_append_new(self->layers, blob_descriptor(blob));
	self->size += blob->size;
	return blob_send(blob, self->destination, err);
}

static int add_layer(struct assembly *self, struct layer layer, const char *created_by,
		     struct error *err)
{
	struct layer_blob written;

	if (json_array_size(self->layers) == LAYERS_MAX)
		return fail(err, "it would have more than the limit of %d layers; join some steps",
			    LAYERS_MAX);
	progress_start(format("compressing layer %zu", json_array_size(self->layers) + 1), 0,
		       false);

	int result = blob_from_layer(&layer, self->export->store->staging.fd, &written, err);

	progress_stop();
	if (result < 0)
		return -1;
	config_add_step(self->config, created_by, &written);
	return add_blob(self, &written.blob, err);
}

/* The config replaces the scripts, so the parts that only add or remove them make no layer. */
static int add_changes(struct assembly *self, struct squashfs *part, const char *created_by,
		       struct error *err)
{
	const struct comparison changes = { part, self->exported, .left_out = SCRIPTS };

	self->exported = part;
	return add_layer(self, comparison_layer(changes, "export"), created_by, err);
}

static bool has_file(struct squashfs *image, const char *path)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	uint64_t inode;

	return squashfs_find_path(reader, path, &inode) == 0;
}

static bool is_empty(struct squashfs *image)
{
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);
	struct words names;

	return squashfs_names(reader, squashfs_root(image), &names) == 0 && !names.count;
}

/*
 * berth and Apptainer replace /.singularity.d when they convert an OCI image, so the runscript
 * needs another name. The directory comes too, as the script may read it.
 */
static int read_scripts(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct squashfs *image = (struct squashfs *)layer->context;
	const struct layer scripts =
		comparison_layer((struct comparison){ image, .only = SCRIPTS }, "scripts");
	struct layer_entry link = { &KEPT_RUNSCRIPT[1], &RUNSCRIPT[1],
				    .attributes = { .kind = ENTRY_HARD_LINK, .mode = 0755 } };

	return scripts.read(&scripts, sink, err) < 0 ? -1 : sink->take(sink, &link, NULL, err);
}

static int add_runscript(struct assembly *self, struct error *err)
{
	const char *title = "berth: keep the runscript as " KEPT_RUNSCRIPT;

	if (record_has_runscript(&self->record) && has_file(self->image, RUNSCRIPT))
		return add_layer(self,
				 (struct layer){ .read = read_scripts, .context = self->image },
				 title, err);
	/* A Dockerfile's base got this name in a part that no later step may have covered. */
	if (self->exported && has_file(self->image, KEPT_RUNSCRIPT) &&
	    !has_file(self->exported, KEPT_RUNSCRIPT))
		return add_changes(self, self->image, title, err);
	return 0;
}

static int fail_record(struct error *err)
{
	return fail(err, "its record in the library does not fit its parts; build it again");
}

static int add_steps(struct assembly *self, struct error *err)
{
	const json_t *history = json_object_get(self->record.build, "history"), *step;
	size_t index, lowest = json_count_at(self->record.build, "base_parts");

	json_array_foreach (history, index, step) {
		const char *created_by = json_text_at(step, "created_by");
		size_t part = json_count_at(step, "part");

		if (!part) {
			config_add_step(self->config, created_by, NULL);
			continue;
		}
		if (part < lowest || part >= squashfs_part_count(self->image))
			return fail_record(err);
		lowest = part + 1;
		if (add_changes(self, squashfs_part(self->image, part), created_by, err) < 0)
			return fail_within(err, "the step %.80s",
					   created_by ? text_before(created_by, "\n") : "");
	}
	return 0;
}

static int add_original_layers(struct assembly *self, struct error *err)
{
	list_each (layer, &self->original.layers)
		if (add_blob(self, &layer->blob, err) < 0)
			return -1;
	self->exported = self->record.build ? squashfs_part(self->image, 0) : NULL;
	return 0;
}

/* Layers that are only in the cache, a tarball and a directory are merged by way of a squashfs. */
static int open_as_squashfs(struct assembly *self, struct error *err)
{
	struct source *source = self->export->source;
	const struct store *store = self->export->store;

	if (self->image)
		return 0;

	int fd = anonymous_file(store->staging.fd);

	if (fd < 0)
		return fail_errno(err, "write to the cache");
	if (convert_to_sif(source, store, fd, err) < 0)
		return -1;
	self->image = squashfs_open(fd, source->sif.squashfs_offset, err);
	return self->image ? 0 : -1;
}

static int add_flattened_base(struct assembly *self, struct error *err)
{
	if (open_as_squashfs(self, err) < 0)
		return -1;

	size_t count = squashfs_part_count(self->image),
	       parts = self->record.build ? json_count_at(self->record.build, "base_parts") : count;

	if (!parts || parts > count)
		return fail_record(err);

	struct squashfs *base = squashfs_part(self->image, parts - 1);

	return is_empty(base) ? 0
			      : add_changes(self, base,
					    self->base_digest
						    ? format("berth: flatten %s", self->base_digest)
						    : "berth: flatten a directory",
					    err);
}

/* A SIF never had layers. Nor had a tarball, whose one layer has a suffix. */
static bool may_have_original(const struct assembly *self)
{
	const struct image_record *record = &self->record;

	if (record->build)
		return self->base_name && self->base_digest;
	return record->digest && !record->file_digest && record->config;
}

/* Returns 1 if the image has to be flattened although it may have had layers. */
static int find_original(struct assembly *self, struct error *err)
{
	const struct export *export = self->export;
	const struct original_search search = { export->request,	  self->base_name,
						self->base_digest,	  self->record.platform,
						export->target,		  self->destination,
						export->store->staging.fd };
	int found = may_have_original(self) ? original_obtain(&search, &self->original, err) : 1;

	if (found == 0)
		say("%s%s is flattened into one new layer, as its own layers cannot be had: %s",
		    self->record.build ? "the base " : "", self->base_name, err->text);
	return found < 0 ? -1 : !found;
}

static int add_all_layers(struct assembly *self, struct error *err)
{
	const struct source *source = self->export->source;
	bool needs_squashfs = self->record.build || !self->original.config;

	if ((needs_squashfs && source_check(source, source->record.file_digest, err) < 0) ||
	    (self->original.config ? add_original_layers : add_flattened_base)(self, err) < 0)
		return -1;
	if (!needs_squashfs)
		return 0;
	if (add_steps(self, err) < 0 || add_runscript(self, err) < 0)
		return -1;
	/* Some runtimes refuse an image without layers. */
	return json_array_size(self->layers) ? 0 : add_changes(self, self->image, "berth", err);
}

static struct blob make_manifest(const struct assembly *self, const struct blob *config)
{
	json_t *annotations =
		self->record.build && self->original.config
			? json_pack("{ss ss*}", "org.opencontainers.image.base.digest",
				    self->base_digest, "org.opencontainers.image.base.name",
				    self->original.reference)
			: NULL;

	return blob_from_json(
		OCI_MANIFEST,
		json_permanent(json_pack("{si ss so sO so*}", "schemaVersion", 2, "mediaType",
					 OCI_MANIFEST, "config", blob_descriptor(config), "layers",
					 self->layers, "annotations", annotations)));
}

static struct assembly begin(const struct export *export, struct destination *destination)
{
	const struct image_record *record = &export->source->record;
	const json_t *base = json_object_get(record->build, "base");

	return (struct assembly){
		export,
		destination,
		*record,
		.base_name = record->build ? json_text_at(base, "name") : record->reference,
		.base_digest = !record->build ? record->digest
			       : digest_hex(json_text_at(base, "digest"))
				       ? json_text_at(base, "digest")
				       : NULL,
		/* An embedded overlay has to be merged with the squashfs first. */
		.image = export->source->sif.overlay_size ? NULL : export->source->squashfs,
		.layers = json_permanent(json_array()),
	};
}

int oci_image_write(const struct export *export, struct destination *destination,
		    struct export_result *result, struct error *err)
{
	struct assembly self = begin(export, destination);
	int is_flattened = find_original(&self, err);

	if (is_flattened < 0)
		return -1;
	self.config = config_begin(&self.record, self.original.config);
	if (add_all_layers(&self, err) < 0)
		return -1;

	/* An OCI image to which nothing was added keeps its digest. */
	bool is_unchanged = !self.record.build && self.original.manifest_blob.text;
	struct blob config =
		is_unchanged ? self.original.config_blob : blob_from_json(OCI_CONFIG, self.config);

	*result = (struct export_result){ is_unchanged ? self.original.manifest_blob
						       : make_manifest(&self, &config),
					  self.size + config.size, json_array_size(self.layers),
					  is_flattened };
	return blob_send(&config, destination, err);
}
