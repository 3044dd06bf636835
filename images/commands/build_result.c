#include "images/commands/build_result.h"

#include <sys/file.h>

#include "images/build/delta_writer.h"
#include "images/index/platform.h"
#include "images/index/steps.h"
#include "images/io/digest.h"
#include "images/sif/additions.h"
#include "images/sources/manifest.h"
#include "images/sources/open.h"
#include "images/store/convert.h"
#include "images/store/eviction.h"
#include "images/store/library_parts.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define STAGE_MAX (64 * MIB)

static json_t *read_stage(const struct image_request *request, struct error *err)
{
	struct bytes text;

	if (file_read(AT_FDCWD, request->step.stage, STAGE_MAX, &text) < 0)
		return error_set_errno(err, "read %s", request->step.stage), NULL;
	return json_parse(&text, err);
}

static const char *platform_of(const struct image_request *request, const json_t *stage)
{
	const char *platform = json_text_at(json_object_get(stage, "record"), "platform");

	return platform ? platform : request->platform ? request->platform : platform_of_host();
}

static int add_description(struct delta_writer *delta, const json_t *stage, struct error *err)
{
	struct source described = { 0 };
	struct layer scripts = labels_layer(json_object_get(stage, "labels"));

	if (json_object_get(stage, "config")) {
		if (manifest_apply_config(stage, &described, err) < 0 ||
		    additions_prepare(&delta->merge, err) < 0)
			return -1;
		scripts = additions_layer(&delta->merge, &described.record, true);
	}
	return delta_add(delta, &scripts, err);
}

int command_step_finish(const struct image_request *request, struct store *store, struct error *err)
{
	const json_t *stage = read_stage(request, err);
	struct delta_writer *delta = stage ? delta_begin(store, request->step.lower, err) : NULL;
	const char *name;

	if (!delta || add_description(delta, stage, err) < 0 ||
	    delta_finish(delta, platform_of(request, stage), &name, err) < 0)
		return store_explain_failure(store, err);
	json_print(json_permanent(json_pack("{s[s]}", "parts", name)));
	return 0;
}

static int write_sif(const struct image_request *request, const struct store *store,
		     struct source source, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file output = { .fd = -1 };
	struct source *copy = allocate_permanent(sizeof *copy);

	*copy = source;
	if (source_identify(copy, err) < 0)
		return -1;
	/* The result is identified by the SHA-256 of its own file. */
	copy->record.digest = NULL;
	if (atomic_file_create(path_parent(request->output), &output, err) < 0 ||
	    convert_to_sif(copy, store, output.fd, err) < 0)
		return -1;
	atomic_file_make_executable(&output);
	return atomic_file_commit(&output, request->output, true, err);
}

static int write_if_different(const char *library, const char *path,
			      const struct image_record *record, struct error *err)
{
	struct image_record present;

	if (record_read(AT_FDCWD, path, &present) &&
	    json_equal(record_to_json(&present), record_to_json(record)))
		return 0;
	return atomic_file_write_record(library, path, record, err);
}

/* A base that the build has fetched becomes an image of the library too, at no cost. */
static void name_base(const char *library, const json_t *stage)
{
	struct words parts = json_words_at(stage, "parts");
	struct image_record base;
	struct error ignored;

	if (record_from_json(json_object_get(stage, "record"), &base, &ignored) < 0 || !base.key ||
	    !base.digest ||
	    link(library_part_path(library, parts.items[0]),
		 library_sif_path(library, base.digest)) < 0)
		return;
	if (write_if_different(library, library_record_path(library, base.digest), &base,
			       &ignored) == 0)
		write_if_different(library, path_join(library, record_path(base.key)), &base,
				   &ignored);
}

static json_t *build_member(const json_t *stage)
{
	static const char *const kept[] = { "parts", "base", "base_parts", "history", "author" };
	json_t *build = json_permanent(json_object());

	array_each (key, kept)
		json_object_set(build, *key, json_object_get(stage, *key));
	return build;
}

/* The order is that of a pull, so that a reader never finds a part of an image. */
static int add_to_library(const struct image_request *request, const char *place,
			  const json_t *stage, struct image_record record, struct error *err)
{
	const char *library = request->library.items[0],
		   *path = library_sif_path(library, record.digest);
	struct words parts = json_words_at(stage, "parts");
	auto_close int lock = library_parts_lock(library, LOCK_SH);
	struct image_name name;
	struct stat present;

	if (lock < 0)
		return fail_errno(err, "write to it");
	list_each (part, &parts)
		if (library_parts_add(library, *part, library_part_path(place, *part), err) < 0)
			return -1;
	if ((stat(path, &present) < 0 || (uint64_t)present.st_size != record.file_size) &&
	    library_copy_file(library, library_part_path(place, request->step.lower), path, err) <
		    0)
		return -1;
	name_base(library, stage);
	record.build = build_member(stage);
	list_each (tag, &request->images) {
		if (image_name_parse(*tag, request->default_registry, request->platform, &name,
				     err) < 0)
			return -1;
		record.reference = name.text;
		record.key = NULL;
		if (tag == request->images.items &&
		    write_if_different(library, library_record_path(library, record.digest),
				       &record, err) < 0)
			return -1;
		record.key = name.key;
		if (write_if_different(library, path_join(library, record_path(name.key)), &record,
				       err) < 0)
			return -1;
	}
	return 0;
}

static int store_in_library(const struct image_request *request, const char *place,
			    const json_t *stage, struct source *source, struct error *err)
{
	struct image_record *record = &source->record;

	if (digest_of_file(source->file, &record->file_digest, err) < 0)
		return -1;
	record->digest = record->file_digest;
	/* The scripts say the same, but in another order. */
	if (json_object_get(stage, "config") && manifest_apply_config(stage, source, err) < 0)
		return -1;
	record->platform = source->sif.platform;
	if (add_to_library(request, place, stage, *record, err) == 0)
		return 0;

	bool is_full = error_is_out_of_room(err);

	error_prepend(err, "store the image in the library %s", request->library.items[0]);
	return fail_advice(err, "%s, and build again, which repeats no step",
			   is_full ? "make room with berth image prune --all"
				   : "put a directory of your own first in BERTH_LIBRARY");
}

int command_step_store(const struct image_request *request, struct store *store, struct error *err)
{
	const char *place = steps_place(&store->cache);
	const struct image_name name = { IMAGE_FILE, "the image",
					 .path = library_part_path(place, request->step.lower) };
	struct source *source = allocate_permanent(sizeof *source);
	const json_t *stage = read_stage(request, err);

	if (!stage || source_open(request, &name, store->staging.fd, source, err) < 0 ||
	    (request->images.count && store_in_library(request, place, stage, source, err) < 0))
		return -1;
	if (request->output && write_sif(request, store, *source, err) < 0) {
		error_prepend(err, "save the image in %s", path_parent(request->output));
		return fail_advice(err,
				   "the steps are in the cache, so building again repeats none");
	}
	if (request->step.has_grown)
		eviction_run(store, eviction_limit(store->cache.fd, request->cache_limit));
	json_print(json_permanent(json_pack("{ss?}", "digest", source->record.digest)));
	return 0;
}
