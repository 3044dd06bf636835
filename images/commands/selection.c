#include "images/commands/selection.h"

#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { DIGEST_PREFIX_MIN = 6 };

struct inventory selection_all(const struct image_request *request, const struct store *store)
{
	struct inventory all = { 0 };

	list_each (library, &request->library)
		inventory_add_library(&all, *library);
	inventory_add_cache(&all, &store->cache);
	return all;
}

static bool has_name(const struct stored_image *image, const char *text)
{
	list_each (name, &image->names)
		if (equal(name->reference, text))
			return true;
	return false;
}

static bool has_digest(const struct stored_image *image, const char *word)
{
	const char *pin = strrchr(word, '@'), *start = pin ? pin + 1 : word;
	const char *hex = after(start, "sha256:") ? after(start, "sha256:") : start;

	return (strlen(hex) >= DIGEST_PREFIX_MIN && after(digest_hex(image->record.digest), hex)) ||
	       equal(image->path, word) ||
	       (strchr(word, '/') && equal(image->path, path_absolute(word)));
}

int selection_find(const struct image_request *request, const struct store *store, const char *word,
		   struct selection *selection, struct error *err)
{
	struct inventory all = selection_all(request, store);

	*selection = (struct selection){ .all = all };

	/* A parse error is not final: the file that a stored image came from may be gone. */
	int result = image_name_parse(word, request->default_registry, request->platform,
				      &selection->name, err);

	if (result < 0)
		selection->name = (struct image_name){ IMAGE_DIGEST, .text = path_absolute(word) };
	list_each (image, &all)
		if (has_name(image, selection->name.text))
			list_add(&selection->images, *image);
	selection->by_digest = !selection->images.count;
	list_each (image, &all)
		if (selection->by_digest && has_digest(image, word))
			list_add(&selection->images, *image);
	list_each (image, &selection->images)
		if (selection->by_digest &&
		    !equal(image->record.digest, selection->images.items[0].record.digest))
			return fail(
				err,
				"several images have a digest that starts with %s; give more of it",
				word);
	return selection->images.count ? 0 : result;
}

int selection_parse(const struct image_request *request, const struct store *store,
		    const char *word, struct image_name *name, struct error *err)
{
	const char *hex = after(word, "sha256:") ? after(word, "sha256:") : word;
	struct selection found;

	if (!hex[strspn(hex, "0123456789abcdef")] && !file_exists(AT_FDCWD, word)) {
		if (selection_find(request, store, word, &found, err) < 0)
			return -1;
		if (found.by_digest && found.images.count)
			word = found.images.items[0].record.digest;
	}
	return image_name_parse(word, request->default_registry, request->platform, name, err);
}

bool library_is_sites(const struct image_request *request, const char *library)
{
	const char *real = path_real(library);

	list_each (site, &request->site_library)
		if (real && path_real(*site) && equal(path_real(*site), real))
			return true;
	return !equal(library, request->library.items[0]);
}
