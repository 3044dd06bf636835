#include "images/commands/save.h"

#include "images/index/lookup.h"
#include "images/sif/additions.h"
#include "images/sources/changes.h"
#include "images/sources/open.h"
#include "images/sources/overlays.h"
#include "images/store/atomic_file.h"
#include "images/store/convert.h"
#include "images/store/tree_store.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"

static bool is_cached_tree(const struct store *store, const char *path)
{
	return path_below(path, store->cache.path) &&
	       file_exists(AT_FDCWD, path_join(path_parent(path), TREE_LIST));
}

/* A cached tree's record holds its OCI config, unless it came from a squashfs or a root tarball. */
static void load_config(const struct store *store, const char *path, struct source *source)
{
	struct image_record stored;

	if (!path_below(path, store->cache.path) ||
	    !record_read(AT_FDCWD, path_join(path_parent(path), TREE_RECORD), &stored))
		return;
	source->has_config = !stored.layers.count || record_is_of_oci_layers(&stored);
	source->record = stored;
}

/* Verify the base now: the new SIF gets fresh checksums, which would hide any damage for good. */
static int check_base(const struct image_request *request, const struct store *store,
		      const char *path, const struct source *source, struct error *err)
{
	const char *digest = source->record.digest;
	struct image_record stored;

	if (source->squashfs) {
		bool is_stored = digest && lookup_library(request, digest, &stored);

		return source_check(source, is_stored ? stored.file_digest : NULL, err);
	}

	auto_close int tree =
		path_below(path, store->cache.path) ? open(path_parent(path), O_LIST) : -1;

	if (tree >= 0 && tree_store_check(tree, true, err) < 0) {
		error_prepend(err, "its copy in the cache is corrupt");
		return fail_advice(err, "clear that with berth image prune");
	}
	return 0;
}

/* The new labels override the base's labels. */
static json_t *labels_for(const struct source *source, const json_t *options)
{
	json_t *labels = json_permanent(source->record.labels ? json_copy(source->record.labels)
							      : json_object());

	json_object_del(labels, "org.opencontainers.image.base.digest");
	if (source->record.digest)
		json_object_set_new(labels, "org.opencontainers.image.base.digest",
				    json_string(source->record.digest));
	json_object_update(labels, json_object_get(options, "labels"));
	return labels;
}

static int open_layers(const struct image_request *request, struct store *store,
		       struct source *source, struct error *err)
{
	const char *workspace = request->images.items[0], *base = request->images.items[1];
	struct image_name *name = allocate_permanent(sizeof *name);
	struct layer changes;
	struct bytes text;

	*name = (struct image_name){ is_directory(AT_FDCWD, base) ? IMAGE_DIRECTORY : IMAGE_FILE,
				     .text = "the image", .path = base, .is_root = true };
	if (file_read(AT_FDCWD, path_join(workspace, WORKSPACE_RECORD), 16 * MIB, &text) < 0)
		return fail_errno(err, "read %s/" WORKSPACE_RECORD, workspace);

	const json_t *options = json_parse(&text, err);

	if (!options || source_open(request, name, store->staging.fd, source, err) < 0)
		return -1;
	load_config(store, base, source);
	if (!source->squashfs && is_cached_tree(store, base))
		source->layers.items[0] = tree_store_as_layer(path_parent(base));
	source->record.digest = digest_hex(json_text_at(options, "digest"))
					? json_text_at(options, "digest")
					: NULL;
	if (check_base(request, store, base, source, err) < 0)
		return fail_within(err, "the image that it is based on");
	if ((source->squashfs && source_identify(source, err) < 0) ||
	    changes_open(workspace, source, &changes, err) < 0)
		return -1;

	const struct words overlays = json_words_at(options, "overlays");

	list_each (path, &overlays)
		list_add(&source->changes, overlay_layer(*path));
	list_add(&source->changes, changes);
	list_add(&source->changes, labels_layer(labels_for(source, options)));
	/* The result is a new image, identified only by the SHA-256 of its file. */
	source->record.digest = NULL;
	return 0;
}

int command_save(const struct image_request *request, struct store *store, struct error *err)
{
	struct source *source = allocate_permanent(sizeof *source);
	scoped(atomic_file_discard) struct atomic_file output = { .fd = -1 };

	if (open_layers(request, store, source, err) < 0 ||
	    atomic_file_create(path_parent(request->output), &output, err) < 0 ||
	    convert_to_sif(source, store, output.fd, err) < 0)
		return fail_within(err, "save the image in %s", path_parent(request->output));
	atomic_file_make_executable(&output);
	return atomic_file_commit(&output, request->output, true, err);
}
