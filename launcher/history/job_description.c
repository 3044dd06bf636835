#include "launcher/history/job_description.h"

#include "images/index/name.h"
#include "launcher/history/redaction.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define CHANGES_MAX (256 * KIB)

#define TEXT(name)                                                                                 \
	{                                                                                          \
#name, offsetof(struct job_description, name)                                      \
	}

static const struct {
	const char *key;
	size_t field;
} texts[] = { TEXT(verb),	 TEXT(directory), TEXT(workdir), TEXT(image),	TEXT(image_digest),
	      TEXT(image_stamp), TEXT(output),	  TEXT(errors),	 TEXT(snapshot) };

void job_description_add(json_t *record, const struct job_description *job)
{
	const struct words command = redact_words(&job->command);
	json_t *object = json_object();

	array_each (text, texts)
		json_set_exact(object, text->key,
			       *(const char *const *)((const char *)job + text->field));
	json_set_exact_words(object, "options", &job->options);
	json_set_exact_words(object, "command", &command);
	json_set_exact_words(object, "datasets", &job->datasets);
	json_object_set_new(record, "job", object);
}

struct job_description job_description_of(const json_t *record)
{
	const json_t *object = json_object_get(record, "job");
	struct job_description job = { .options = json_exact_words_at(object, "options"),
				       .command = json_exact_words_at(object, "command"),
				       .datasets = json_exact_words_at(object, "datasets") };

	array_each (text, texts)
		*(const char **)((char *)&job + text->field) = json_exact_at(object, text->key);
	return job;
}

static const char *variable_to_record(const char *assignment)
{
	const char *name = text_before(assignment, "="), *value = strchr(assignment, '=');
	const char *hosts = getenv(name);
	bool is_hosts = value && hosts && equal(hosts, value + 1);

	return is_hosts || redact_text(assignment) != assignment ? name : assignment;
}

struct words job_description_options(const struct typed_options *typed,
				     const struct words *datasets)
{
	struct typed_options versioned = options_with_dataset_versions(typed, datasets);
	struct words words = { 0 };

	list_each (each, &versioned)
		if (equal(each->option->name, "env"))
			each->value = variable_to_record(each->value);
	options_write(&versioned, DROP_IN_HISTORY, &words);
	return redact_words(&words);
}

const char *image_stamp_at(const char *image, double time)
{
	struct image_name name;
	struct error ignored;
	struct stat status;

	if (!image || *image != '/' || image_name_parse(image, NULL, NULL, &name, &ignored) < 0 ||
	    stat(name.kind == IMAGE_FILE ? name.path : path_join(name.path, "index.json"),
		 &status) < 0 ||
	    clock_seconds(status.st_mtim) > time)
		return NULL;
	return format("%ju-%.6f", (uintmax_t)status.st_size, clock_seconds(status.st_mtim));
}

const char *record_hash_of(const char *text)
{
	return format("%016jx", (uintmax_t)text_hash(text, 0));
}

static void add_unless_secret(json_t *object, const char *key, const char *text)
{
	if (!text || strlen(text) > CHANGES_MAX)
		json_set_exact(object, "withheld", "being too large");
	else if (redact_text(text) != text)
		json_set_exact(object, "withheld", "holding a secret");
	else
		json_set_exact(object, key, text);
}

void record_add_code(json_t *record, const struct code *code)
{
	if (!code->commit && !code->failure)
		return;

	json_t *object = json_object();

	json_set_exact(object, "failure", code->failure);
	json_set_exact(object, "commit", code->commit);
	json_set_exact(object, "identity", code_identity(code));
	if (code->commit)
		add_unless_secret(object, "changes", code->changes);
	json_object_set_new(record, "code", object);
}

void record_add_script(json_t *record, const struct frozen_script *script)
{
	if (!script->text)
		return;

	json_t *object = json_pack("{sI ss}", "word", (json_int_t)script->word, "hash",
				   record_hash_of(script->text));

	json_set_exact(object, "path", script->path);
	add_unless_secret(object, "text", script->text);
	json_object_set_new(record, "script", object);
}
