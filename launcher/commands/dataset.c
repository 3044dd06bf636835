/* berth dataset. list and show read only the records; berth-image does the other verbs' work. */
#include <stdio.h>

#include "images/index/catalog.h"
#include "images/index/request.h"
#include "launcher/commands/commands.h"
#include "launcher/datasets/site_datasets.h"
#include "launcher/image/image.h"
#include "launcher/request/config.h"
#include "launcher/request/options.h"
#include "launcher/request/user.h"
#include "launcher/request/verb_options.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/table.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

struct site {
	struct config config;
	struct site_datasets offered;
};

/* A dataset, all its versions, and the selected version, which is NULL if there is none. */
struct selection {
	struct dataset dataset;
	struct dataset_versions versions;
	const struct dataset_version *version;
};

static int read_site(struct site *site, struct error *err)
{
	struct user user = user_find();

	if (config_load(&user, &site->config, err) < 0)
		return -1;
	site_datasets_read(&site->config, &site->offered);
	return 0;
}

static int read_selection(const struct dataset *dataset, struct selection *selection,
			  struct error *err)
{
	*selection = (struct selection){ .dataset = *dataset };
	if (dataset->version &&
	    catalog_versions(dataset->root->real, dataset->name, &selection->versions, err) < 0)
		return -1;
	selection->version = catalog_newest(&selection->versions);
	return 0;
}

/* The index omits a name whose versions are all deleted, or whose first is not visible yet. */
static bool find_unlisted(const struct site_datasets *site, const char *name,
			  struct dataset *dataset)
{
	struct error ignored;

	list_each (root, &site->roots) {
		*dataset = (struct dataset){ name, "-", FORM_RETIRED, .root = root };
		if (root->has_catalog && catalog_check_name("", name, &ignored) == 0 &&
		    is_directory(AT_FDCWD, format("%s/" CATALOG "/%s", root->real, name)))
			return true;
	}
	return false;
}

static int find_selection(const struct site_datasets *site, const char *word,
			  struct selection *selection, struct error *err)
{
	/* The name of an unpublished dataset may itself contain an @. */
	const char *wanted = site_datasets_find(site, word, err) ? NULL : strchr(word, '@');
	const char *name = wanted ? text_span(word, (size_t)(wanted - word)) : word;
	const struct dataset *listed = site_datasets_find(site, name, err);
	struct dataset unlisted;
	bool is_unlisted = (!listed || !listed->version) && find_unlisted(site, name, &unlisted);

	if ((!listed && !is_unlisted) ||
	    read_selection(is_unlisted ? &unlisted : listed, selection, err) < 0 ||
	    (wanted && !(selection->version = catalog_find(&selection->versions, wanted + 1, err))))
		return fail_within(err, "dataset %s", word);
	return 0;
}

static const char *state_of(const struct dataset_version *version,
			    const struct selection *selection)
{
	return version->deleted					 ? "deleted"
	       : version->retired				 ? "retired"
	       : version == catalog_newest(&selection->versions) ? "newest"
								 : "older";
}

static const char *host_path(const struct selection *selection)
{
	const struct dataset_version *version = selection->version;

	if (version && version != catalog_newest(&selection->versions))
		return version->deleted ? NULL
					: path_join(version->root,
						    catalog_data(version->name, version->version,
								 version->form));
	if (selection->versions.count && !version)
		return NULL;
	return selection->dataset.root
		       ? path_join(selection->dataset.root->path, selection->dataset.name)
		       : selection->dataset.extra_path;
}

static json_t *version_to_json(const struct dataset_version *version,
			       const struct selection *selection)
{
	json_t *object = catalog_record(version);

	json_object_del(object, "format");
	json_object_set_new(object, "state", json_string(state_of(version, selection)));
	return object;
}

static json_t *selection_to_json(const struct selection *selection)
{
	json_t *object = selection->version
				 ? version_to_json(selection->version, selection)
				 : json_pack("{so sn sn sn sn}", "name",
					     json_from_text(selection->dataset.name), "version",
					     "description", "files", "size_bytes");
	json_t *versions = json_array();

	list_each (version, &selection->versions)
		json_array_append_new(versions, version_to_json(version, selection));
	json_object_set_new(object, "path", json_from_text(host_path(selection)));
	json_object_set_new(object, "versions", versions);
	return object;
}

static void add_row(struct table *table, const struct selection *selection)
{
	const struct dataset_version *version = selection->version;

	if (!version)
		table_add(table, selection->dataset.name, NULL, NULL, NULL,
			  selection->versions.count ? "retired" : "by hand", NULL);
	else
		table_add(table, version->name, version->version,
			  format("%ju", (uintmax_t)version->files), human_size(version->bytes).text,
			  format("%s%s%s", version->form == FORM_PACKED ? "packed" : "plain",
				 version->group ? ", group " : "",
				 version->group ? version->group : ""),
			  version->description);
}

int command_dataset_list(const struct command_line *line, struct error *err)
{
	json_t *array = json_permanent(json_array());
	struct table table = { 0 };
	struct selection selection;
	struct site site;
	int status = 0;

	if (read_site(&site, err) < 0)
		return -1;
	table_add(&table, "NAME", "VERSION", "FILES", "SIZE", "KIND", "DESCRIPTION");
	list_each (dataset, &site.offered.datasets) {
		if (read_selection(dataset, &selection, err) < 0) {
			say_error("dataset %s: %s", dataset->name, err->text);
			status = STATUS_FAILED;
			continue;
		}
		json_array_append_new(array, selection_to_json(&selection));
		add_row(&table, &selection);
	}
	list_each (root, &site.offered.roots)
		if (!root->real)
			say("the datasets' directory %s: %s", root->path, root->failure);
	if (line->options.common.json)
		json_print(array);
	else
		table_print(&table);
	return status;
}

static void print_selection(const struct selection *selection)
{
	const struct dataset_version *version = selection->version;
	struct table table = { 0 };

	table_print_field("dataset", selection->dataset.name);
	table_print_field("path", host_path(selection));
	if (version) {
		table_print_field("version", version->version);
		table_print_field("description", version->description);
		table_print_field("license", version->license);
		table_print_field("group", version->group);
		table_print_field("contents",
				  format("%s, %s%s", human_count(version->files, "file").text,
					 human_size(version->bytes).text,
					 version->form == FORM_PACKED ? ", packed" : ""));
		table_print_field("source", version->source);
	}
	if (!selection->versions.count) {
		table_print_field("kind", "put there by hand, so berth has no record of it");
		return;
	}
	table_add(&table, "VERSION", "STATE", "FILES", "SIZE", "PUBLISHED", "BY");
	list_each (each, &selection->versions)
		table_add(&table, each->version, state_of(each, selection),
			  format("%ju", (uintmax_t)each->files), human_size(each->bytes).text,
			  each->published, each->publisher);
	putchar('\n');
	table_print(&table);
}

int command_dataset_show(const struct command_line *line, struct error *err)
{
	struct selection selection;
	struct site site;

	if (read_site(&site, err) < 0 ||
	    find_selection(&site.offered, line->operands.items[0], &selection, err) < 0)
		return -1;
	if (line->options.common.json)
		json_print(json_permanent(selection_to_json(&selection)));
	else
		print_selection(&selection);
	return 0;
}

static int exec_helper(const char *verb, const struct command_line *line, const struct site *site,
		       struct words operands, struct error *err)
{
	const struct dataset_options *given = &line->options.dataset;
	struct image_request wanted =
		image_request_base(&(struct image_options){ 0 }, &site->config);

	wanted.images = operands;
	wanted.version = given->version;
	wanted.description = given->description;
	wanted.license = given->license;
	wanted.group = given->group;
	wanted.pack = given->pack;
	wanted.add = given->add;
	wanted.delete_data = given->delete_data;
	wanted.restore = given->restore;
	wanted.force = given->force;
	wanted.json = line->options.common.json;
	return image_helper_exec(verb, &wanted, err);
}

int command_dataset_publish(const struct command_line *line, struct error *err)
{
	const char *name = line->operands.items[0];
	struct words words = { 0 };
	struct site site;

	if (catalog_check_name("dataset", name, err) < 0)
		return strchr(name, '@') ? fail_advice(err, "the version goes in --version") : -1;
	if (read_site(&site, err) < 0)
		return -1;

	const struct dataset *present = site_datasets_find(&site.offered, name, err);

	if (present ? !present->root : !site.config.datasets.count)
		return fail(err, "publish %s: %s", name,
			    present ? "extra_datasets in berth.json has this name; choose another"
				    : "no directory is set as datasets in berth.json");
	words_add(&words,
		  path_join(present ? present->root->path : site.config.datasets.items[0], name),
		  line->operands.items[1]);
	return exec_helper("publish", line, &site, words, err);
}

static const char *word_for_helper(const struct dataset_version *version)
{
	return format("%s/%s@%s", version->root, version->name, version->version);
}

static int refuse_unpublished(const struct selection *selection, struct error *err)
{
	return fail(err,
		    "dataset %s was put there by hand, so it has no manifest and no versions; "
		    "adopt it with berth dataset publish %s %s",
		    selection->dataset.name, selection->dataset.name, host_path(selection));
}

int command_dataset_verify(const struct command_line *line, struct error *err)
{
	struct words words = { 0 };
	struct selection selection;
	struct site site;

	if (read_site(&site, err) < 0)
		return -1;
	list_each (dataset, &site.offered.datasets)
		if (!line->operands.count && dataset->version && dataset->form != FORM_RETIRED)
			list_add(&words, format("%s/%s@%s", dataset->root->real, dataset->name,
						dataset->version));
	list_each (word, &line->operands) {
		if (find_selection(&site.offered, *word, &selection, err) < 0)
			return -1;
		if (!selection.versions.count)
			return refuse_unpublished(&selection, err);
		if (!selection.version)
			return fail(err,
				    "dataset %s: all its versions are retired; name one, as "
				    "NAME@VERSION",
				    *word);
		list_add(&words, word_for_helper(selection.version));
	}
	if (!words.count)
		say("no dataset has been published, so there is nothing to verify");
	return exec_helper("verify-datasets", line, &site, words, err);
}

int command_dataset_retire(const struct command_line *line, struct error *err)
{
	const char *word = line->operands.items[0];
	struct words words = { 0 };
	struct selection selection;
	struct site site;

	if (line->options.dataset.delete_data && line->options.dataset.restore)
		return fail(err, "--delete and --restore exclude each other");
	if (read_site(&site, err) < 0 || find_selection(&site.offered, word, &selection, err) < 0)
		return -1;
	if (!selection.versions.count)
		return refuse_unpublished(&selection, err);
	if (!strchr(word, '@'))
		return fail(err, "dataset %s: name the version, as in %s@%s", word, word,
			    selection.versions.items[0].version);
	list_add(&words, word_for_helper(selection.version));
	return exec_helper("retire", line, &site, words, err);
}
