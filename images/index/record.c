#include "images/index/record.h"

#include <ctype.h>

#include "images/index/digest_hex.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define RECORD_SIZE_MAX (16 * MIB)

/* An OCI layer is named by its bare digest. Every other kind of layer has a suffix. */
bool record_is_of_oci_layers(const struct image_record *record)
{
	return record->layers.count && !strchr(record->layers.items[0], '-');
}

const char *record_variable(const struct image_record *record, const char *name)
{
	const char *start = format("%s=", name), *value = NULL;

	list_each (assignment, &record->env)
		value = after(*assignment, start) ? after(*assignment, start) : value;
	return value;
}

bool record_has_runscript(const struct image_record *record)
{
	return record->entrypoint.count && equal(record->entrypoint.items[0], RUNSCRIPT);
}

/* A runscript from a definition file was written for the caller's directory. */
const char *record_working_directory(const struct image_record *record)
{
	const char *directory = json_text_at(record->config, "WorkingDir");

	if (!directory || record_has_runscript(record))
		return NULL;
	directory = path_normal("/", directory);
	/* Authors leave WorkingDir at / or /tmp when an image needs no particular directory. */
	return text_matches(directory, "/ /tmp") ? NULL : directory;
}

static void set_words(json_t *config, const char *key, struct words words)
{
	if (words.count)
		json_object_set_new(config, key, json_from_words(&words));
	else
		json_object_del(config, key);
}

/* A SIF's labels may be any JSON, and OCI's must be strings. */
static json_t *labels_as_strings(json_t *labels)
{
	json_t *strings = json_object(), *value;
	const char *key;

	json_object_foreach (labels, key, value) {
		auto_free char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);

		json_object_set_new(strings, key,
				    json_is_string(value) ? json_incref(value) : json_string(text));
	}
	return strings;
}

json_t *record_to_config(const struct image_record *record)
{
	json_t *config =
		json_is_object(record->config) ? json_deep_copy(record->config) : json_object();
	bool has_runscript = record_has_runscript(record);

	set_words(config, "Env", record->env);
	set_words(config, "Cmd", record->cmd);
	set_words(config, "Entrypoint",
		  has_runscript ? words_of(KEPT_RUNSCRIPT) : record->entrypoint);
	if (has_runscript)
		json_object_del(config, "WorkingDir");
	if (json_object_size(record->labels))
		json_object_set_new(config, "Labels", labels_as_strings(record->labels));
	return json_permanent(config);
}

json_t *record_to_json(const struct image_record *record)
{
	return json_permanent(json_pack(
		"{si so so so so so so so sb sb sO* sO* so sI sI so sO* so* so*}", "version",
		record->build ? DERIVED_RECORD_VERSION : RECORD_VERSION, "key",
		json_from_text(record->key ? text_printable(record->key) : NULL), "reference",
		json_from_text(record->reference), "digest", json_from_text(record->digest),
		"platform", json_from_text(record->platform), "env", json_from_words(&record->env),
		"entrypoint", json_from_words(&record->entrypoint), "cmd",
		json_from_words(&record->cmd), "env_needs_shell", record->env_needs_shell,
		"path_is_from_config", record->path_is_from_config, "labels", record->labels,
		"config", record->config, "layers", json_from_words(&record->layers), "file_size",
		(json_int_t)record->file_size, "squashfs_offset",
		(json_int_t)record->squashfs_offset, "file_digest",
		json_from_text(record->file_digest), "build", record->build, "is_tag",
		record->is_tag ? json_true() : NULL, "has_overlay",
		record->has_overlay ? json_true() : NULL));
}

/* The names become paths, and decide which files are removed. */
static bool has_valid_parts(const json_t *build)
{
	struct words parts = json_words_at(build, "parts");

	list_each (name, &parts)
		if (!digest_hex(format("sha256:%s", *name)))
			return false;
	return parts.count && parts.count == json_array_size(json_object_get(build, "parts"));
}

int record_from_json(const json_t *object, struct image_record *record, struct error *err)
{
	*record = (struct image_record){
		.key = json_text_at(object, "key"),
		.reference = json_text_at(object, "reference"),
		.digest = json_text_at(object, "digest"),
		.platform = json_text_at(object, "platform"),
		.env = json_words_at(object, "env"),
		.entrypoint = json_words_at(object, "entrypoint"),
		.cmd = json_words_at(object, "cmd"),
		.env_needs_shell = json_is_true(json_object_get(object, "env_needs_shell")),
		.path_is_from_config = json_is_true(json_object_get(object, "path_is_from_config")),
		.labels = json_object_get(object, "labels"),
		.config = json_object_get(object, "config"),
		.layers = json_words_at(object, "layers"),
		.file_size = json_count_at(object, "file_size"),
		.squashfs_offset = json_count_at(object, "squashfs_offset"),
		.file_digest = json_text_at(object, "file_digest"),
		.build = json_object_get(object, "build"),
		.has_overlay = json_is_true(json_object_get(object, "has_overlay")),
		.is_tag = json_is_true(json_object_get(object, "is_tag")),
	};
	if (json_count_at(object, "version") !=
		    (record->build ? DERIVED_RECORD_VERSION : RECORD_VERSION) ||
	    !record->reference || (record->digest && !digest_hex(record->digest)) ||
	    (record->build && !has_valid_parts(record->build)))
		return fail(err, "not a record of an image, of version %d", RECORD_VERSION);
	return 0;
}

bool record_read(int directory, const char *path, struct image_record *record)
{
	struct bytes text;
	struct error ignored;

	return file_read(directory, path, RECORD_SIZE_MAX, &text) == 0 &&
	       record_from_json(json_parse(&text, &ignored), record, &ignored) == 0;
}

const char *record_path(const char *key)
{
	char *readable = format("%.120s", key);

	for (char *c = readable; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-", *c))
			*c = '_';
	return format("names/%s-%016jx.json", readable, (uintmax_t)text_hash(key, 0));
}
