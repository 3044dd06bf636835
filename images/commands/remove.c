/* berth image remove and prune. Of the libraries, only the first is the user's to change. */
#include "images/commands/selection.h"

#include "images/store/draft.h"
#include "images/store/eviction.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

static int remove_file(const char *path, struct error *err)
{
	return unlink(path) < 0 && errno != ENOENT ? fail_errno(err, "remove %s", path) : 0;
}

/* In the reverse of the order in which a pull writes them. */
static int remove_from_library(const struct stored_image *image, struct error *err)
{
	list_each (name, &image->names)
		if (remove_file(name->path, err) < 0)
			return -1;
	if (remove_file(library_record_path(image->library, image->record.digest), err) < 0)
		return -1;
	return remove_file(image->path, err);
}

/* Returns 1 if the image has other names, and so stays. */
static int remove_name(const struct stored_image *image, const char *text, struct error *err)
{
	bool has_others = false;

	list_each (name, &image->names) {
		if (!equal(name->reference, text))
			has_others = true;
		else if (remove_file(name->path, err) < 0)
			return -1;
	}
	return has_others;
}

static int remove_copy(const struct store *store, const struct selection *found,
		       const struct stored_image *image, struct error *err)
{
	const char *place = image->library ? "library" : "cache";
	int result = found->by_digest ? 0 : remove_name(image, found->name.text, err);

	if (result > 0)
		say("removed the name %s from the %s; the image has others, and stays",
		    found->name.text, place);
	if (result)
		return result;
	if (!image->library)
		eviction_remove(store, image);
	else if (remove_from_library(image, err) < 0)
		return -1;
	say("removed %s from the %s (%s)",
	    found->by_digest ? image->record.digest : found->name.text, place,
	    human_size(image->size).text);
	return 0;
}

int command_remove(const struct image_request *request, struct store *store, struct error *err)
{
	struct selection found;

	list_each (word, &request->images) {
		bool removed = false;

		if (selection_find(request, store, *word, &found, err) < 0)
			return -1;
		if (!found.images.count)
			return fail(err, "image %s: " NOT_STORED, found.name.text);
		list_each (image, &found.images) {
			if (image->library && !equal(image->library, request->library.items[0]))
				continue;
			if (remove_copy(store, &found, image, err) < 0)
				return -1;
			removed = true;
		}
		if (!removed)
			return fail(err,
				    "image %s is in the site's library, %s; ask its administrator",
				    found.name.text, found.images.items[0].library);
	}
	return 0;
}

/* The records of files that were mounted or have changed since: they cost only a slower start. */
static void forget_stale_names(const struct cache *cache)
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

int command_prune(const struct image_request *request, struct store *store, struct error *err)
{
	uint64_t freed = eviction_run(store, 0);
	struct inventory own = { 0 };

	forget_stale_names(&store->cache);
	if (request->library.count) {
		drafts_sweep(path_join(request->library.items[0], "images"));
		inventory_add_library(&own, request->library.items[0]);
	}
	list_each (image, &own) {
		if (!request->all || image->names.count)
			continue;
		if (remove_from_library(image, err) < 0)
			return -1;
		freed += image->size;
	}
	if (request->json)
		json_print(json_lasting(json_pack("{sI}", "freed_bytes", (json_int_t)freed)));
	say("freed %s", human_size(freed).text);
	return 0;
}
