#include "images/build/base.h"

#include "images/build/delta_writer.h"
#include "images/index/lookup.h"
#include "images/index/steps.h"
#include "images/sif/additions.h"
#include "images/sif/part_name.h"
#include "images/sif/write.h"
#include "images/sources/open.h"
#include "images/store/convert.h"
#include "images/store/stored_source.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct base {
	const struct image_request *request;
	struct store *store;
	struct image_name name;
	struct image_record record;
	const char *origin; /* the name to record, if that is not the one in the recipe */
	struct words parts;
	bool is_fetched; /* it came from a server, and no library has it */
};

static int link_part(struct base *self, const char *target, const char *name, struct error *err)
{
	const char *place = steps_place(&self->store->cache),
		   *path = library_part_path(place, name);
	const char *temporary =
		format("%s/%s/link", self->store->cache.path, self->store->staging.name);

	list_add(&self->parts, name);
	if (make_directories(AT_FDCWD, path_parent(path), 0700) < 0 ||
	    symlink(path_absolute(target), temporary) < 0 || rename(temporary, path) < 0)
		return fail_errno(err, "write %s", path);
	return 0;
}

/* Such a SIF would become a part as it is, and a part's overlay is not applied. */
static int refuse_overlay(struct error *err)
{
	return fail(err, "it has an embedded overlay; write it to a file with berth pull -o FILE, "
			 "and build on that file");
}

/* Returns 0 if no library has the image. */
static int link_to_library(struct base *self, const char *digest, struct error *err)
{
	const char *library = digest ? lookup_library(self->request, digest, &self->record) : NULL;

	if (!library)
		return 0;
	if (self->record.has_overlay)
		return refuse_overlay(err);

	const char *path = library_sif_path(library, digest), *top;
	struct words lower = json_words_at(self->record.build, "parts");
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (part_name(fd, self->record.file_digest, &top, err) < 0)
		return fail_within(err, "%s", path);
	list_each (name, &lower)
		if (link_part(self, library_part_path(library, *name), *name, err) < 0)
			return -1;
	return link_part(self, path, top, err) < 0 ? -1 : 1;
}

static int copy_sif(const struct base *self, struct source *source, int fd, struct error *err)
{
	if (source->open_download) {
		if (source_download(self->request, source, fd, err) < 0)
			return -1;
		if (source->sif.overlay_size)
			return refuse_overlay(err);
	} else {
		auto_stream struct stream *file =
			stream_from_file(source->file, 0, source->record.file_size);

		if (stream_write_to(file, fd, err) < 0)
			return -1;
	}
	/* The checksum becomes the part's name, so it must be true. */
	if (source->sif.checksum_offset && sif_check(fd, &source->sif, err) < 0)
		return fail_advice(err, "get a good copy, or build it again");
	return 0;
}

static int add_part(struct base *self, struct source *source, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	bool is_whole = source->open_download ||
			(source->squashfs && !source->sif.is_delta && !source->sif.overlay_size);
	const char *name;

	if (part_create(self->store, &file, err) < 0 ||
	    (is_whole ? copy_sif(self, source, file.fd, err)
		      : convert_to_sif(source, self->store, file.fd, err)) < 0 ||
	    part_name(file.fd, NULL, &name, err) < 0 ||
	    part_commit(self->store, &file, name, err) < 0)
		return -1;
	self->record = source->record;
	self->record.layers = (struct words){ 0 };
	self->is_fetched = image_is_remote(&self->name) && source->has_config;
	list_add(&self->parts, name);
	return 0;
}

static int find_stored(struct base *self, struct source *source, struct error *err)
{
	const struct image_request *request = self->request;

	if (self->name.path || (lookup_wants_refresh(request, &self->name)) ||
	    !lookup_record(request, &self->store->cache, &self->name, &self->record))
		return 0;

	struct image_record named = self->record;
	int result = link_to_library(self, named.digest, err);

	self->record = result ? self->record : named;
	/* No registry knows a name that berth image tag gave. */
	self->origin = named.is_tag ? self->record.reference : self->origin;
	/* An image that this node has unpacked needs no network. */
	if (result || !stored_source_from_cache(self->store, &self->name, &named, source))
		return result;
	return add_part(self, source, err) < 0 ? -1 : 1;
}

static int obtain(struct base *self, struct error *err)
{
	const struct image_request *request = self->request;
	struct source *source = allocate_permanent(sizeof *source);
	int result = find_stored(self, source, err);

	if (result)
		return result;
	if (request->offline && image_is_remote(&self->name))
		return fail(err,
			    "neither the library nor the cache has it, and --pull is never; run "
			    "berth pull first");
	if (lookup_check_not_local(request, &self->name, err) < 0 ||
	    source_open(request, &self->name, self->store->staging.fd, source, err) < 0)
		return -1;
	result = link_to_library(self, source->record.digest, err);
	return result ? result : add_part(self, source, err);
}

static int read_removal(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct layer_entry runscript = { &KEPT_RUNSCRIPT[1], &RUNSCRIPT[1],
					 .attributes.kind = ENTRY_HARD_LINK };
	struct layer_entry scripts = { ".singularity.d", .attributes.kind = ENTRY_WHITEOUT };

	if (record_has_runscript(layer->context) && sink->take(sink, &runscript, NULL, err) < 0)
		return -1;
	return sink->take(sink, &scripts, NULL, err);
}

/* A definition file adds to the scripts in /.singularity.d. A Dockerfile's config replaces them. */
static int adapt_scripts(struct base *self, struct error *err)
{
	const char *top = self->parts.count ? self->parts.items[self->parts.count - 1] : NULL,
		   *name;
	struct delta_writer *delta = delta_begin(self->store, top, err);
	struct layer changes = { .id = "scripts", .read = read_removal, .context = &self->record };

	if (!delta ||
	    (self->request->step.keeps_scripts && additions_prepare(&delta->merge, err) < 0))
		return -1;
	if (self->request->step.keeps_scripts)
		changes = additions_layer(&delta->merge, &self->record, false);
	if (delta_add(delta, &changes, err) < 0 ||
	    delta_finish(delta, self->record.platform, &name, err) < 0)
		return -1;
	if (name != top)
		list_add(&self->parts, name);
	return 0;
}

/* An image that is built on a derived image continues that one's history. */
static json_t *describe(struct base *self)
{
	json_t *stage = self->record.build ? json_deep_copy(self->record.build)
					   : json_pack("{sI s[]}", "base_parts",
						       (json_int_t)self->parts.count, "history");

	if (!self->record.build && self->record.digest)
		json_object_set_new(stage, "base",
				    json_pack("{so ss}", "name",
					      json_from_text(self->origin ? self->origin
							     : self->name.kind == IMAGE_DIGEST
								     ? self->record.reference
								     : self->name.text),
					      "digest", self->record.digest));
	self->record.build = NULL;
	self->record.reference = self->name.text;
	self->record.key = self->is_fetched ? self->name.key : NULL;
	json_object_set_new(stage, "parts", json_from_words(&self->parts));
	json_object_set(stage, "record", record_to_json(&self->record));
	return json_permanent(stage);
}

json_t *base_prepare(const struct image_request *request, struct store *store, struct error *err)
{
	struct base *self = allocate_permanent(sizeof *self);

	*self = (struct base){ request, store, .name.text = "scratch" };
	if (request->images.count &&
	    image_name_parse(request->images.items[0], request->default_registry, request->platform,
			     &self->name, err) < 0)
		return NULL;
	if ((request->images.count && obtain(self, err) < 0) || adapt_scripts(self, err) < 0)
		return error_prepend(err, "image %s", self->name.text), NULL;
	return describe(self);
}
