#include "images/index/catalog.h"

#include <stdlib.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define INDEX_MAX (64 * MIB)
enum { NAME_LENGTH_MAX = 128 };

const char *const dataset_form_names[FORM_COUNT] = { [FORM_TREE] = "tree",
						     [FORM_PACKED] = "packed",
						     [FORM_IN_PLACE] = "in-place",
						     [FORM_RETIRED] = "retired" };

int catalog_check_name(const char *what, const char *name, struct error *err)
{
	if (strlen(name) <= NAME_LENGTH_MAX && text_matches(name, "[A-Za-z0-9]*") &&
	    !text_matches(name, "*[!A-Za-z0-9._+-]*"))
		return 0;
	return fail(err,
		    "the %s '%.200s' is no plain name; use up to %d letters, digits and . _ + -, "
		    "starting with a letter or digit",
		    what, name, NAME_LENGTH_MAX);
}

int catalog_parse_word(const char *word, const char **name, const char **version, struct error *err)
{
	*name = text_before(word, "@");
	*version = strchr(word, '@') ? strchr(word, '@') + 1 : NULL;
	if (catalog_check_name("dataset", *name, err) < 0)
		return -1;
	return *version ? catalog_check_name("version", *version, err) : 0;
}

const char *catalog_directory(const char *name, const char *version)
{
	return format(CATALOG "/%s/%s", name, version);
}

const char *catalog_data(const char *name, const char *version, enum dataset_form form)
{
	return form == FORM_IN_PLACE ? name : format(CATALOG "/%s/%s/" VERSION_DATA, name, version);
}

const char *catalog_manifest(const struct dataset_version *version)
{
	return format("%s/%s/" VERSION_MANIFEST, version->root,
		      catalog_directory(version->name, version->version));
}

const char *catalog_contents(const struct dataset_version *version)
{
	return format("%s/%s%s", version->root,
		      catalog_data(version->name, version->version, version->form),
		      version->form == FORM_PACKED ? "/" VERSION_PACK : "");
}

json_t *catalog_record(const struct dataset_version *version)
{
	return json_pack(
		"{si ss ss sI so so so so so ss sI sI sb sb}", "format", CATALOG_VERSION, "name",
		version->name, "version", version->version, "sequence",
		(json_int_t)version->sequence, "description", json_from_text(version->description),
		"license", json_from_text(version->license), "group",
		json_from_text(version->group), "source", json_from_text(version->source),
		"publisher", json_from_text(version->publisher), "published", version->published,
		"files", (json_int_t)version->files, "size_bytes", (json_int_t)version->bytes,
		"packed", version->form == FORM_PACKED, "adopted", version->adopted);
}

static int read_version(struct dataset_version *version, struct error *err)
{
	const char *path =
		path_join(version->root, catalog_directory(version->name, version->version));
	const json_t *record;
	struct words parts;
	struct bytes text;

	/* List the directory instead of testing each name: an NFS client caches failed lookups. */
	if (directory_names(AT_FDCWD, path, &parts) < 0 ||
	    file_read(AT_FDCWD, path_join(path, VERSION_RECORD), MIB, &text) < 0)
		return fail_errno(err, "read %s/" VERSION_RECORD, path);
	if (!(record = json_parse(&text, err)) || !json_text_at(record, "published"))
		return fail(err, "%s/" VERSION_RECORD " is damaged; restore it from a backup",
			    path);
	if (json_count_at(record, "format") != CATALOG_VERSION)
		return fail(err, "%s was published by a newer berth; upgrade this one", path);
	version->sequence = json_count_at(record, "sequence");
	version->description = json_text_at(record, "description");
	version->license = json_text_at(record, "license");
	version->group = json_text_at(record, "group");
	version->source = json_text_at(record, "source");
	version->publisher = json_text_at(record, "publisher");
	version->published = json_text_at(record, "published");
	version->files = json_count_at(record, "files");
	version->bytes = json_count_at(record, "size_bytes");
	version->adopted = json_is_true(json_object_get(record, "adopted"));
	version->deleted = words_contain(&parts, VERSION_DELETED);
	version->retired = version->deleted || words_contain(&parts, VERSION_RETIRED);
	version->form =
		json_is_true(json_object_get(record, "packed")) ? FORM_PACKED
		: version->adopted && !version->deleted && !words_contain(&parts, VERSION_DATA)
			? FORM_IN_PLACE
			: FORM_TREE;
	return 0;
}

static int by_sequence(const void *a, const void *b)
{
	const struct dataset_version *left = a, *right = b;

	return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

int catalog_versions(const char *root, const char *name, struct dataset_versions *versions,
		     struct error *err)
{
	const char *path = format("%s/" CATALOG "/%s", root, name);
	struct words names;

	*versions = (struct dataset_versions){ 0 };
	if (directory_names(AT_FDCWD, path, &names) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "list %s", path);
	list_each (entry, &names) {
		struct dataset_version version = { .root = root, .name = name, .version = *entry };

		if (**entry == '.')
			continue;
		if (read_version(&version, err) < 0)
			return -1;
		list_add(versions, version);
	}
	if (versions->count)
		qsort(versions->items, versions->count, sizeof *versions->items, by_sequence);
	return 0;
}

const struct dataset_version *catalog_newest(const struct dataset_versions *versions)
{
	const struct dataset_version *newest = NULL;

	list_each (version, versions)
		newest = version->retired ? newest : version;
	return newest;
}

const struct dataset_version *catalog_find(const struct dataset_versions *versions,
					   const char *version, struct error *err)
{
	struct words offered = { 0 };

	list_each (candidate, versions) {
		if (equal(candidate->version, version))
			return candidate;
		if (!candidate->retired)
			list_add(&offered, candidate->version);
	}
	if (!versions->count)
		error_set(err,
			  "it was not published with berth, so it has no versions; leave out @%s",
			  version);
	else
		error_set(err, "it has no version %s; it has %s", version,
			  offered.count ? text_join(&offered, ", ") : "only retired ones");
	return NULL;
}

/* Parses in place, without copying, because every job's start reads every line. */
static bool parse_line(char *text, struct index_line *line)
{
	line->name = strsep(&text, " ");
	line->version = strsep(&text, " ");
	for (line->form = 0; text && line->form < FORM_COUNT; line->form++)
		if (equal(text, dataset_form_names[line->form]))
			return *line->name != '.' && !strchr(line->name, '/');
	return false;
}

int catalog_index_read(const char *root, struct catalog_index *index, struct error *err)
{
	const char *path = path_join(root, CATALOG);
	/* Opening the directory makes an NFS client revalidate its cached names. */
	auto_close int catalog = open(path, O_LIST);
	struct index_line line;
	struct bytes text;

	*index = (struct catalog_index){ 0 };
	/* ESTALE means that the index was replaced during the read, so read it once more. */
	if (catalog < 0 ||
	    (file_read(catalog, CATALOG_INDEX, INDEX_MAX, &text) < 0 &&
	     (errno != ESTALE || file_read(catalog, CATALOG_INDEX, INDEX_MAX, &text) < 0)))
		return fail_errno(err, "read %s/" CATALOG_INDEX, path);

	char *rest = text.data;
	bool whole =
		equal(strsep(&rest, "\n"), format(CATALOG_INDEX_TITLE " %d", CATALOG_VERSION)) &&
		rest;

	while (whole && *rest) {
		whole = parse_line(strsep(&rest, "\n"), &line) && rest &&
			(!index->count ||
			 strcmp(index->items[index->count - 1].name, line.name) < 0);
		list_add(index, line);
	}
	if (whole)
		return 0;
	*index = (struct catalog_index){ 0 };
	return fail(err,
		    "%s/" CATALOG_INDEX " is damaged, or a newer berth's; the next berth dataset "
		    "publish or retire writes it again",
		    path);
}

static int by_name(const void *name, const void *line)
{
	return strcmp(name, ((const struct index_line *)line)->name);
}

struct index_line *catalog_index_find(const struct catalog_index *index, const char *name)
{
	return index->count
		       ? bsearch(name, index->items, index->count, sizeof *index->items, by_name)
		       : NULL;
}
