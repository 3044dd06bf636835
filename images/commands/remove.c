#include "images/commands/remove.h"

#include "images/commands/library_removal.h"
#include "images/commands/selection.h"

#include "images/store/atomic_file.h"
#include "images/store/eviction.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* The images that were removed, or with --dry-run would be. */
struct removal {
	const struct image_request *request;
	struct library_removal *library;
	json_t *removed, *spared;
};

static json_t *describe(const struct stored_image *image)
{
	return json_pack("{ss ss so sI}", "digest", image->record.digest, "place",
			 image->library ? "library" : "cache", "path", json_from_text(image->path),
			 "size_bytes", (json_int_t)image->size);
}

static void report_removed(const struct removal *self, const struct stored_image *image,
			   const char *name, uint64_t freed)
{
	json_array_append_new(self->removed, describe(image));
	say("%s %s from the %s (%s%s)", self->request->dry_run ? "would remove" : "removed", name,
	    image->library ? "library" : "cache", human_size(freed).text,
	    freed < image->size
		    ? format("; another %s is still in use", human_size(image->size - freed).text)
		    : "");
}

static int remove_from_library(const struct removal *self, const struct stored_image *image,
			       const char *name, struct error *err)
{
	uint64_t before = self->library->freed;

	if (library_remove_image(self->library, image, err) < 0)
		return -1;
	report_removed(self, image, name, self->library->freed - before);
	return 0;
}

static const char *users_of(const struct image_request *request, const struct stored_image *image)
{
	return image->library ? words_value(&request->in_use, image->record.digest) : NULL;
}

static bool is_own(const struct image_request *request, const struct stored_image *image)
{
	return !image->library || equal(image->library, request->library.items[0]);
}

static bool keeps_a_name(const struct selection *found, const struct stored_image *image)
{
	list_each (name, &image->names)
		if (!found->by_digest && !equal(name->reference, found->name.text))
			return true;
	return false;
}

/* Users' derived images may hold symbolic links to the site's files, and nothing records those. */
static bool keeps_its_file(const struct image_request *request, const struct stored_image *image)
{
	return image->library && !request->force && library_is_sites(request, image->library);
}

static int remove_name(const struct image_request *request, const struct stored_image *image,
		       const char *text, struct error *err)
{
	list_each (name, &image->names)
		if (!request->dry_run && equal(name->reference, text) && unlink(name->path) < 0 &&
		    errno != ENOENT)
			return fail_errno(err, "remove %s", name->path);
	say("%s the name %s from the %s; the image has others, and stays",
	    request->dry_run ? "would remove" : "removed", text,
	    image->library ? "library" : "cache");
	return 0;
}

static int remove_all_names(const struct removal *self, const struct stored_image *image,
			    struct error *err)
{
	if (library_remove_names(self->library, image, err) < 0)
		return -1;
	json_array_append_new(self->spared, describe(image));
	list_each (name, &image->names)
		say("%s the name %s from the site's library",
		    self->request->dry_run ? "would remove" : "removed", name->reference);
	say("its file stays, as users' images may be built on it; to free %s, run berth image "
	    "remove --force %.19s",
	    human_size(image->size).text, image->record.digest);
	return 0;
}

static int remove_copy(const struct removal *self, const struct store *store,
		       const struct selection *found, const struct stored_image *image,
		       struct error *err)
{
	const char *name = found->by_digest ? image->record.digest : found->name.text;

	if (keeps_a_name(found, image))
		return remove_name(self->request, image, found->name.text, err);
	if (keeps_its_file(self->request, image))
		return remove_all_names(self, image, err);
	if (image->library)
		return remove_from_library(self, image, name, err);
	if (!self->request->dry_run)
		eviction_remove(store, image);
	report_removed(self, image, name, image->size);
	return 0;
}

static int check_removable(const struct image_request *request, const struct selection *found,
			   struct error *err)
{
	bool has_own = false;

	if (!found->images.count)
		return fail(err, "image %s: " NOT_STORED, found->name.text);
	list_each (image, &found->images) {
		if (is_own(request, image) && users_of(request, image) &&
		    !keeps_a_name(found, image))
			return fail(err,
				    "image %s stays, as it is needed by %s; remove it later, or "
				    "give --force",
				    found->name.text, users_of(request, image));
		if (is_own(request, image) && keeps_its_file(request, image) && !image->names.count)
			return fail(err,
				    "image %s stays in the site's library, as users' images may be "
				    "built on it; give --force to remove it all the same",
				    image->record.digest);
		has_own |= is_own(request, image);
	}
	return has_own ? 0
		       : fail(err, "image %s is in the site's library, %s; ask its administrator",
			      found->name.text, found->images.items[0].library);
}

int command_remove(const struct image_request *request, struct store *store, struct error *err)
{
	scoped(library_removal_end) struct library_removal library = library_removal_begin(request);
	struct removal self = { request, &library, json_permanent(json_array()),
				json_permanent(json_array()) };
	struct selection found;

	list_each (word, &request->images) {
		if (selection_find(request, store, *word, &found, err) < 0 ||
		    check_removable(request, &found, err) < 0)
			return -1;
		list_each (image, &found.images)
			if (is_own(request, image) &&
			    remove_copy(&self, store, &found, image, err) < 0)
				return -1;
	}
	if (request->json)
		json_print(json_permanent(json_pack("{sO sO sI}", "removed", self.removed, "spared",
						    self.spared, "freed_bytes",
						    (json_int_t)library.freed)));
	return 0;
}

/* Removes the records of mounted or changed files. Losing a record only slows the next start. */
static void remove_stale_names(const struct cache *cache)
{
	struct image_record record;
	struct words names;

	directory_names(cache->fd, "names", &names);
	list_each (name, &names) {
		const char *path = path_join("names", *name);

		if (**name != '.' && (!record_read(cache->fd, path, &record) || !record.digest ||
				      !file_exists(cache->fd, cache_tree_path(record.digest))))
			unlinkat(cache->fd, path, 0);
	}
}

static int prune_library(const struct removal *self, struct error *err)
{
	const struct image_request *request = self->request;

	if (!request->dry_run)
		atomic_files_sweep(path_join(self->library->library, "images"));
	list_each (image, &self->library->images) {
		if (!request->all || !is_own(request, image) || image->names.count)
			continue;
		if (users_of(request, image)) {
			json_array_append_new(self->spared, describe(image));
			say("%s stays, as it is needed by %s", image->record.digest,
			    users_of(request, image));
			continue;
		}
		if (remove_from_library(self, image, image->record.digest, err) < 0)
			return -1;
	}
	return library_remove_unused_parts(self->library, err);
}

int command_prune(const struct image_request *request, struct store *store, struct error *err)
{
	struct inventory evicted = { 0 };
	uint64_t freed = eviction_prune(store, request->dry_run, &evicted);
	scoped(library_removal_end) struct library_removal library = library_removal_begin(request);
	struct removal self = { request, &library, json_permanent(json_array()),
				json_permanent(json_array()) };

	list_each (image, &evicted)
		report_removed(&self, image,
			       image->names.count ? image->names.items[0].reference
						  : image->record.digest,
			       image->size);
	if (!request->dry_run)
		remove_stale_names(&store->cache);
	if (library.library && prune_library(&self, err) < 0)
		return -1;
	freed += library.freed;
	if (request->json)
		json_print(
			json_permanent(json_pack("{sI sO sO}", "freed_bytes", (json_int_t)freed,
						 "removed", self.removed, "spared", self.spared)));
	say("%s %s", request->dry_run ? "would free" : "freed", human_size(freed).text);
	return 0;
}
