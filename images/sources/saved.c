#include "images/sources/saved.h"

#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/sources/manifest.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { TAGS_SHOWN_MAX = 24 };

/* Returns the names of an entry of index.json or manifest.json, the most readable first. */
static struct words names_of(const json_t *entry)
{
	static const char *const keys[] = { "io.containerd.image.name",
					    "org.opencontainers.image.ref.name" };
	struct words names = json_words_at(entry, "RepoTags");

	array_each (key, keys) {
		const char *name = json_text_at(json_object_get(entry, "annotations"), *key);

		if (name)
			list_add(&names, name);
	}
	return names;
}

/* python:3.12 and 3.12 both pick docker.io/library/python:3.12. */
static bool matches_tag(const json_t *entry, const char *tag, bool exactly)
{
	struct words names = names_of(entry);
	const char *digest = json_text_at(entry, "digest");

	list_each (name, &names)
		if (equal(*name, tag) ||
		    (!exactly && (ends_with(*name, format(":%s", tag)) ||
				  ends_with(*name, format("/%s", tag)) ||
				  ends_with(format("/%s", *name), format("/%s:latest", tag)))))
			return true;
	return digest && equal(digest, tag);
}

static json_t *entries_with_tag(const json_t *entries, const char *tag, bool exactly)
{
	json_t *chosen = json_permanent(json_array()), *entry;
	size_t index;

	json_array_foreach (entries, index, entry)
		if (manifest_is_known(entry) &&
		    (tag ? matches_tag(entry, tag, exactly) : !exactly || names_of(entry).count))
			json_array_append(chosen, entry);
	return chosen;
}

/* Several entries may be one image: it can have two names, or one name and several platforms. */
static struct words distinct_names(const json_t *entries)
{
	struct words names = { 0 }, digests = { 0 };
	const json_t *entry;
	size_t index;

	json_array_foreach (entries, index, entry) {
		struct words own = names_of(entry);
		const char *digest = json_text_at(entry, "digest");
		const char *name = own.count					   ? own.items[0]
				   : json_object_get(entry, "platform") || !digest ? "(untagged)"
										   : digest;

		if (names.count == TAGS_SHOWN_MAX || words_contain(&names, name) ||
		    (digest && words_contain(&digests, digest)))
			continue;
		list_add(&names, name);
		list_add(&digests, digest ? digest : "");
	}
	return names;
}

static json_t *select_entries(const json_t *entries, const struct image_name *name,
			      struct error *err)
{
	json_t *chosen = entries_with_tag(entries, name->tag, true);

	if (!json_array_size(chosen))
		chosen = entries_with_tag(entries, name->tag, false);

	struct words all = distinct_names(entries), names = distinct_names(chosen);

	if (names.count == 1)
		return chosen;
	if (!all.count)
		error_set(err, "it holds no image");
	else if (!names.count)
		error_set(err, "it has no tag '%s'; it has %s", name->tag, text_join(&all, ", "));
	else
		error_set(err, "it holds several images (%s); choose one, as in %s:%s",
			  text_join(&names, ", "), path_name(name->path), names.items[0]);
	return NULL;
}

/* docker save names the config after its digest, in one of three ways. */
static const char *digest_in_name(const char *member)
{
	const char *name = path_name(member), *bare = after(name, "sha256:");
	const char *digest = format("sha256:%.64s", bare ? bare : name);

	return digest_hex(digest) ? digest : NULL;
}

static int open_docker_image(struct bundle *bundle, const json_t *entry, struct source *source,
			     struct error *err)
{
	struct descriptor wanted = { .name = json_text_at(entry, "Config") };

	if (!wanted.name)
		return fail(err, "its manifest.json names no config; save it again");
	wanted.digest = digest_in_name(wanted.name);

	const json_t *config = manifest_fetch(&bundle->repository, &wanted, err);
	struct words members = json_words_at(entry, "Layers");
	struct words digests = json_words_at(json_object_get(config, "rootfs"), "diff_ids");

	if (!config || manifest_apply_config(config, source, err) < 0)
		return -1;
	source->record.digest = wanted.digest;
	for (size_t i = 0; i < members.count || i < digests.count; i++) {
		if (members.count != digests.count || !digest_hex(digests.items[i]))
			return fail(err, "its manifest.json and config disagree on the layers; "
					 "save it again");
		wanted =
			(struct descriptor){ .digest = digests.items[i], .name = members.items[i] };
		bundle_member_size(bundle, wanted.name, &wanted.size);
		if (manifest_add_layer(&bundle->repository, wanted, TAR_LAYER_BY_DIFF_ID, source,
				       err) < 0)
			return -1;
	}
	return 0;
}

static json_t *read_member(struct bundle *bundle, const char *name, struct error *err)
{
	return manifest_fetch(&bundle->repository, &(struct descriptor){ .name = name }, err);
}

int saved_image_open(struct bundle *bundle, const char *platform, struct source *source,
		     struct error *err)
{
	const json_t *entries;
	uint64_t size;
	bool has_docker_manifest = bundle_member_size(bundle, "manifest.json", &size);

	if (!has_docker_manifest || bundle_member_size(bundle, "index.json", &size)) {
		if (!(entries = read_member(bundle, "index.json", err)))
			return -1;
		entries = json_object_get(entries, "manifests");
		/* Docker 25 leaves an untagged image out of the index. */
		if (json_array_size(entries) || !has_docker_manifest) {
			entries = select_entries(entries, source->name, err);
			return entries ? manifest_open_among(&bundle->repository, entries, platform,
							     source, err)
				       : -1;
		}
	}
	if (!(entries = read_member(bundle, "manifest.json", err)) ||
	    !(entries = select_entries(entries, source->name, err)))
		return -1;
	if (json_array_size(entries) > 1)
		return fail(err, "it holds several images without tags; save one by itself");
	return open_docker_image(bundle, json_array_get(entries, 0), source, err);
}

static int read_root(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct source *source = layer->context;

	return tar_read_layer(stream_with_progress(stream_from_file(source->file, 0, layer->size)),
			      TAR_ROOT, source->record.digest, sink, err);
}

int saved_root_open(struct source *source, struct error *err)
{
	struct stat status;

	if (fstat(source->file, &status) < 0)
		return fail_errno(err, "read it");
	if (digest_of_file(source->file, &source->record.digest, err) < 0)
		return -1;
	/* The suffix keeps it apart from the same bytes as a layer, where .wh. means whiteout. */
	list_add(&source->layers, { format("%s-root", digest_hex(source->record.digest)),
				    (uint64_t)status.st_size, read_root, source });
	return 0;
}
