#include "images/commands/show.h"

#include "images/commands/selection.h"

#include "images/sources/open.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/table.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { DIGEST_SHOWN = 12 };

static struct words names_of(const struct stored_image *image)
{
	struct words names = { 0 };

	list_each (name, &image->names)
		if (!words_contain(&names, name->reference))
			list_add(&names, name->reference);
	return names;
}

/* The images to show, and those that they may share files with. */
struct listing {
	const struct image_request *request;
	struct inventory shown, all;
};

static bool is_sites(const struct listing *self, const struct stored_image *image)
{
	return image->library && library_is_sites(self->request, image->library);
}

static const char *place_of(const struct listing *self, const struct stored_image *image)
{
	return is_sites(self, image) ? "site" : image->library ? "library" : "cache";
}

static json_t *stored_to_json(const struct listing *self, const struct stored_image *image)
{
	uint64_t shared = inventory_shared_size(&self->all, image);
	struct words names = names_of(image);

	return json_pack("{so ss ss? ss so sI ss sI sI sb}", "names", json_from_words(&names),
			 "digest", image->record.digest, "platform", image->record.platform,
			 "place", image->library ? "library" : "cache", "path",
			 json_from_text(image->path), "size_bytes", (json_int_t)image->size,
			 "last_used", human_moment(image->last_used, false).text, "own_bytes",
			 (json_int_t)(image->size - shared), "shared_bytes", (json_int_t)shared,
			 "site", is_sites(self, image));
}

static json_t *listing_to_json(const struct listing *self)
{
	json_t *array = json_array();

	list_each (image, &self->shown)
		json_array_append_new(array, stored_to_json(self, image));
	return array;
}

static void print_table(const struct listing *self)
{
	struct table table = { 0 };

	table_add(&table, "NAME", "DIGEST", "PLACE", "OWN SIZE", "SHARED", "LAST USED");
	list_each (image, &self->shown) {
		uint64_t shared = inventory_shared_size(&self->all, image);
		struct words names = names_of(image);

		if (!names.count)
			list_add(&names, "(no name)");
		list_each (name, &names)
			table_add(&table, *name,
				  text_span(digest_hex(image->record.digest), DIGEST_SHOWN),
				  place_of(self, image), human_size(image->size - shared).text,
				  shared ? text_copy(human_size(shared).text) : NULL,
				  human_moment(image->last_used, true).text);
	}
	table_print(&table);
}

int command_list(const struct image_request *request, struct store *store, struct error *err)
{
	struct inventory all = selection_all(request, store);
	const struct listing self = { request, all, all };

	(void)err;
	if (request->json)
		json_print(json_permanent(listing_to_json(&self)));
	else
		print_table(&self);
	return 0;
}

/* Returns the steps of a derived image, each with the size of the part that it added. */
static json_t *history_of(const struct listing *self, const struct image_record *record)
{
	const struct stored_image *stored = self->shown.items;
	json_t *steps = json_permanent(json_array()), *step;
	size_t index;

	json_array_foreach (json_object_get(record->build, "history"), index, step) {
		/* An image's first file is its topmost part, and the others follow in order. */
		size_t file = json_count_at(step, "part") + 1;
		bool has_file = file > 1 && stored && stored->library && file < stored->files.count;

		json_array_append_new(
			steps,
			json_pack("{ss? sI}", "created_by", json_text_at(step, "created_by"),
				  "size_bytes",
				  (json_int_t)(has_file ? stored->files.items[file].size : 0)));
	}
	return steps;
}

static void print_history(const struct listing *self, const struct image_record *record)
{
	const json_t *base = json_object_get(record->build, "base"),
		     *steps = history_of(self, record), *step;
	size_t index;

	if (json_text_at(base, "name") && json_text_at(base, "digest"))
		table_print_field("base", format("%s (%s)", json_text_at(base, "name"),
						 json_text_at(base, "digest")));
	table_print_field("author", json_text_at(record->build, "author"));
	json_array_foreach (steps, index, step) {
		const char *text = json_text_at(step, "created_by");
		uint64_t size = json_count_at(step, "size_bytes");

		if (text)
			table_print_field(
				"step", format("%s%s%s", text_before(text, "\n"),
					       strchr(text, '\n') ? "..." : "",
					       size ? format(" (%s)", human_size(size).text) : ""));
	}
}

/* Returns the parts of the config that have no separate field in the record. */
static json_t *other_config(const struct image_record *record)
{
	static const char *const shown_apart[] = { "Env", "Entrypoint", "Cmd" };
	json_t *config = json_is_object(record->config) ? json_copy(record->config) : json_object();

	array_each (key, shown_apart)
		json_object_del(config, *key);
	return json_permanent(config);
}

static bool is_unset(const json_t *value)
{
	return json_is_null(value) || json_is_false(value) ||
	       (json_is_string(value) && !json_string_length(value));
}

static void print_config(json_t *config)
{
	const json_t *value;
	const char *key;

	json_object_foreach (config, key, value) {
		auto_free char *text = json_dumps(value, JSON_ENCODE_ANY);

		if (!is_unset(value))
			table_print_field(
				"config",
				format("%s=%s", key,
				       json_is_string(value) ? json_string_value(value) : text));
	}
}

static void print_description(const char *reference, const struct image_record *record,
			      const struct listing *copies)
{
	const json_t *value;
	const char *key;

	table_print_field("image", reference);
	table_print_field("digest", record->digest);
	table_print_field("platform", record->platform);
	table_print_field("entrypoint", text_shell_line(&record->entrypoint));
	table_print_field("command", text_shell_line(&record->cmd));
	print_config(other_config(record));
	table_print_field("env", record->env_needs_shell
					 ? "set by its scripts in /.singularity.d/env"
					 : NULL);
	list_each (assignment, &record->env)
		table_print_field("env", *assignment);
	json_object_foreach (record->labels, key, value)
		table_print_field("label",
				  format("%s=%s", key,
					 json_is_string(value) ? json_string_value(value) : ""));
	print_history(copies, record);
	list_each (copy, &copies->shown)
		table_print_field(place_of(copies, copy),
				  format("%s (%s, last used %s)", copy->path,
					 human_size(copy->size).text,
					 human_moment(copy->last_used, true).text));
}

/* A derived image's own file has neither its base nor its history. */
static bool is_derived_file(const struct selection *found)
{
	return found->by_digest && found->images.items[0].record.build;
}

int command_inspect(const struct image_request *request, struct store *store, struct error *err)
{
	const char *word = request->images.items[0];
	struct source *source = allocate_permanent(sizeof *source);
	struct selection found;

	if (selection_find(request, store, word, &found, err) < 0)
		return -1;
	/* A path is read as it is now. A name that is not stored is looked up in its registry. */
	if (found.images.count && (!found.name.path || is_derived_file(&found)))
		source->record = found.images.items[0].record;
	else if (source_open(request, &found.name, store->staging.fd, source, err) < 0 ||
		 (source->squashfs && source_identify(source, err) < 0))
		return fail_within(err, "image %s", found.name.text);

	const struct image_record *record = &source->record;
	const char *reference = found.by_digest ? record->reference : found.name.text;
	const struct listing copies = { request, found.images, found.all };

	if (!request->json) {
		print_description(reference, record, &copies);
		return 0;
	}
	json_print(json_permanent(json_pack(
		"{so ss? ss? so so so sb sO sO? so sO? ss? sO}", "reference",
		json_from_text(reference), "digest", record->digest, "platform", record->platform,
		"entrypoint", json_from_words(&record->entrypoint), "cmd",
		json_from_words(&record->cmd), "env", json_from_words(&record->env),
		"env_needs_shell", record->env_needs_shell, "config", other_config(record),
		"labels", record->labels, "stored", listing_to_json(&copies), "base",
		json_object_get(record->build, "base"), "author",
		json_text_at(record->build, "author"), "history", history_of(&copies, record))));
	return 0;
}
