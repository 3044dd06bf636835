#include "images/commands/tag.h"

#include <sys/file.h>

#include "images/commands/pull.h"
#include "images/commands/selection.h"

#include "images/index/lookup.h"
#include "images/index/platform.h"
#include "images/store/atomic_file.h"
#include "images/store/library_parts.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int parse_new_name(const struct image_request *request, const char *platform,
			  struct image_name *name, struct error *err)
{
	const char *word = request->images.items[1];

	if (image_name_parse(after(word, "docker://") ? word : format("docker://%s", word),
			     request->default_registry, platform, name, err) < 0 ||
	    name->digest || text_matches(word, "*.sif *.tar sha256:*"))
		return fail(err,
			    "%s cannot be an image's name; write it like lab/tool:1.0, in lower "
			    "case, or use berth image export for a file",
			    url_without_secrets(word));
	return 0;
}

/* A file is pulled first. A mistyped name must not start a download, so a name is not. */
static const char *find_image(const struct image_request *request, struct store *store,
			      struct image_record *record, struct error *err)
{
	struct image_name name;
	const char *digest = NULL, *library;

	if (selection_parse(request, store, request->images.items[0], &name, err) < 0 ||
	    (name.path && pull_into_library(request, store, &digest, err) < 0))
		return NULL;
	if (!name.path && lookup_record(request, &store->cache, &name, record))
		digest = record->digest;
	if (!(library = digest ? lookup_library(request, digest, record) : NULL))
		error_set(err, "image %s is in no library; run berth pull first", name.text);
	return library;
}

/* A name must be in the same library as its image. The order is that of a build. */
static int share_image(const char *own, const char *other, const struct image_record *record,
		       struct error *err)
{
	const char *source = library_sif_path(other, record->digest),
		   *path = library_sif_path(own, record->digest);
	struct words parts = json_words_at(record->build, "parts");

	list_each (part, &parts)
		if (library_link_file(own, library_part_path(other, *part),
				      library_part_path(own, *part), err) < 0)
			return -1;
	/* A delta finds its parts beside its real file, so it is not linked. */
	if ((record->build ? library_copy_file : library_link_file)(own, source, path, err) < 0)
		return -1;
	return atomic_file_write_record(own, library_record_path(own, record->digest), record, err);
}

static int add_name(const char *own, const char *library, struct image_record record,
		    const struct image_name *name, struct error *err)
{
	auto_close int lock = record.build ? library_parts_lock(own, LOCK_SH) : -1;
	struct image_record named;

	if (record.build && lock < 0)
		return fail_errno(err, "write to it");
	if (!equal(library, own) && share_image(own, library, &record, err) < 0)
		return -1;

	const char *path = path_join(own, record_path(name->key));

	/* A registry's name stays the registry's if it already stands for this image. */
	if (record_read(AT_FDCWD, path, &named) && named.digest &&
	    equal(named.digest, record.digest))
		return 0;
	record.key = name->key;
	record.reference = name->text;
	record.is_tag = true;
	return atomic_file_write_record(own, path, &record, err);
}

int command_tag(const struct image_request *request, struct store *store, struct error *err)
{
	struct image_record record;
	struct image_name name;

	if (!request->library.count)
		return fail(err, "there is no library, as there is no home; set BERTH_LIBRARY");
	if (parse_new_name(request, request->platform, &name, err) < 0)
		return -1;

	const char *own = request->library.items[0],
		   *library = find_image(request, store, &record, err);

	if (!library || (!request->platform && !platform_runs_here(record.platform) &&
			 parse_new_name(request, record.platform, &name, err) < 0))
		return -1;
	if (add_name(own, library, record, &name, err) < 0) {
		error_prepend(err, "add the name %s to the library %s", name.text, own);
		return fail_advice(err, "make room there, or put a directory of your own first in "
					"BERTH_LIBRARY");
	}
	if (request->json)
		json_print(json_permanent(
			json_pack("{ss ss}", "reference", name.text, "digest", record.digest)));
	say("%s now names %.19s", name.text, record.digest);
	return 0;
}
