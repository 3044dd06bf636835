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

static const char *place_of(const struct stored_image *image)
{
	return image->library ? "library" : "cache";
}

static json_t *stored_to_json(const struct stored_image *image)
{
	struct words names = names_of(image);

	return json_pack("{so ss ss? ss so sI ss}", "names", json_from_words(&names), "digest",
			 image->record.digest, "platform", image->record.platform, "place",
			 place_of(image), "path", json_from_text(image->path), "size_bytes",
			 (json_int_t)image->size, "last_used",
			 human_moment(image->last_used, false).text);
}

static json_t *inventory_to_json(const struct inventory *images)
{
	json_t *array = json_array();

	list_each (image, images)
		json_array_append_new(array, stored_to_json(image));
	return array;
}

static void print_table(const struct inventory *images)
{
	struct table table = { 0 };

	table_add(&table, "NAME", "DIGEST", "PLACE", "SIZE", "LAST USED");
	list_each (image, images) {
		struct words names = names_of(image);

		if (!names.count)
			list_add(&names, "(no name)");
		list_each (name, &names)
			table_add(&table, *name,
				  text_span(digest_hex(image->record.digest), DIGEST_SHOWN),
				  place_of(image), human_size(image->size).text,
				  human_moment(image->last_used, true).text);
	}
	table_print(&table);
}

int command_list(const struct image_request *request, struct store *store, struct error *err)
{
	struct inventory all = selection_all(request, store);

	(void)err;
	if (request->json)
		json_print(json_permanent(inventory_to_json(&all)));
	else
		print_table(&all);
	return 0;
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
			      const struct inventory *copies)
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
	list_each (copy, copies)
		table_print_field(place_of(copy), format("%s (%s, last used %s)", copy->path,
							 human_size(copy->size).text,
							 human_moment(copy->last_used, true).text));
}

int command_inspect(const struct image_request *request, struct store *store, struct error *err)
{
	const char *word = request->images.items[0];
	struct source *source = allocate_permanent(sizeof *source);
	struct selection found;

	if (selection_find(request, store, word, &found, err) < 0)
		return -1;
	/* A path is read as it is now. A name that is not stored is looked up in its registry. */
	if (found.images.count && !found.name.path)
		source->record = found.images.items[0].record;
	else if (source_open(request, &found.name, store->staging.fd, source, err) < 0 ||
		 (source->squashfs && source_identify(source, err) < 0))
		return fail_within(err, "image %s", found.name.text);

	const struct image_record *record = &source->record;
	const char *reference = found.by_digest ? record->reference : found.name.text;

	if (!request->json) {
		print_description(reference, record, &found.images);
		return 0;
	}
	json_print(json_permanent(json_pack(
		"{so ss? ss? so so so sb sO sO? so}", "reference", json_from_text(reference),
		"digest", record->digest, "platform", record->platform, "entrypoint",
		json_from_words(&record->entrypoint), "cmd", json_from_words(&record->cmd), "env",
		json_from_words(&record->env), "env_needs_shell", record->env_needs_shell, "config",
		other_config(record), "labels", record->labels, "stored",
		inventory_to_json(&found.images))));
	return 0;
}
