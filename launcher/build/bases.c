#include "launcher/build/bases.h"

#include "images/index/lookup.h"
#include "images/index/steps.h"
#include "launcher/build/image_variables.h"
#include "launcher/image/gate.h"
#include "launcher/image/image.h"
#include "runtime/base/text.h"

/* A directory in the context that is called ubuntu must not change what FROM ubuntu means. */
const char *bases_image_word(const struct bases *self, const char *word)
{
	const struct build *build = self->build;
	const char *alias = config_resolve_alias(&build->context->config, word);

	if (self->are_for_definition || !equal(alias, word) ||
	    (build->options->from && equal(word, build->options->from)) ||
	    text_matches(word, "/* ./* ../* *.sif *://* sha256:* oci:* oci-archive:* "
			       "docker-archive:* docker-daemon:*"))
		return alias;
	return format("docker://%s", word);
}

/* Returns NULL if the image has to be read again, as a directory always has. */
static const char *key_of(const struct bases *self, const struct image_request *wanted,
			  const struct image_name *name)
{
	struct image_record record = { 0 };
	struct stat status = { 0 };

	if (name->kind == IMAGE_DIRECTORY)
		return NULL;
	if (!name->path && lookup_record(wanted, &self->build->cache, name, &record) &&
	    record.digest) {
		const char *library = lookup_library(wanted, record.digest, &record);

		if (library)
			stat(library_sif_path(library, record.digest), &status);
	}
	return format("base %d %s %s %s", self->are_for_definition, name->key,
		      record.digest ? record.digest : "", file_stamp(&status));
}

static int read_environment(const struct build *build, const char *image, json_t *record,
			    struct error *err)
{
	struct words variables = json_words_at(record, "env");
	struct request request = *build->base;

	request.image = image;
	if (image_variables_read(&request, build->context, &variables, err) < 0)
		return -1;
	json_object_set_new(record, "env", json_from_words(&variables));
	return 0;
}

static json_t *prepare(struct bases *self, const struct image_request *wanted, struct error *err)
{
	json_t *stage = step_ask(self->build, "step-base", wanted, err),
	       *record = json_object_get(stage, "record");

	self->have_grown = true;
	if (!self->are_for_definition && json_is_true(json_object_get(record, "env_needs_shell")) &&
	    read_environment(self->build, wanted->images.items[0], record, err) < 0)
		return NULL;
	return stage;
}

/* A stage from the step cache may be older than the policy, so every stage is checked. */
static int check_policy(const struct build *build, const struct image_request *wanted,
			const struct image_name *name, const json_t *stage, struct error *err)
{
	struct image_record record = { 0 };

	if (!name->path && !lookup_record(wanted, &build->cache, name, &record))
		record = (struct image_record){ 0 };
	record.digest = json_text_at(json_object_get(stage, "record"), "digest");
	return gate_check_image(wanted, name, &record, NULL, err);
}

static json_t *find_or_prepare(struct bases *self, const char *word, struct error *err)
{
	const struct build *build = self->build;
	const struct image_options *options = &build->base->options.image;
	struct image_request wanted = word ? image_request_for(bases_image_word(self, word),
							       options, &build->context->config)
					   : image_request_base(options, &build->context->config);
	struct image_name name = { IMAGE_FILE, .key = "scratch", .path = "" };

	wanted.step.keeps_scripts = self->are_for_definition;
	if (word && (image_name_parse(wanted.images.items[0], wanted.default_registry,
				      wanted.platform, &name, err) < 0 ||
		     gate_check_name(&wanted, &name, err) < 0))
		return NULL;

	const char *key = key_of(self, &wanted, &name);
	json_t *stage =
		key && !lookup_wants_refresh(&wanted, &name) ? steps_find(build->steps, key) : NULL;

	if (!stage && (stage = prepare(self, &wanted, err)) && key)
		steps_add(build->steps, key, stage);
	return stage && word && check_policy(build, &wanted, &name, stage, err) < 0 ? NULL : stage;
}

const json_t *bases_obtain(struct bases *self, const char *word, struct error *err)
{
	list_each (base, &self->known)
		if (equal(base->word, word ? word : ""))
			return base->stage;

	json_t *stage = find_or_prepare(self, word, err);

	if (stage)
		list_add(&self->known, { word ? word : "", stage });
	return stage;
}

static int read_config(struct base_reader *reader, const char *word, const json_t **result,
		       struct error *err)
{
	const json_t *stage = bases_obtain((struct bases *)reader, word, err);
	struct image_record record;

	if (!stage && !strpbrk(word, ":/."))
		return fail_advice(
			err, "neither the recipe has a stage %s, nor the library such an image",
			word);
	if (!stage || record_from_json(json_object_get(stage, "record"), &record, err) < 0)
		return -1;
	*result = record_to_config(&record);
	return 0;
}

struct bases bases_new(const struct build *build, bool are_for_definition)
{
	return (struct bases){ { read_config }, build, .are_for_definition = are_for_definition };
}
