#include "images/index/request.h"

#include <stdlib.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum type { TEXT, WORDS, NUMBER, FLAG };

#define FIELD(type, name)                                                                          \
	{                                                                                          \
#name "=", type, offsetof(struct image_request, name)                              \
	}

static const struct field {
	const char *prefix;
	enum type type;
	size_t offset;
} fields[] = {
	FIELD(WORDS, images),
	FIELD(TEXT, platform),
	FIELD(TEXT, output),
	FIELD(TEXT, cache),
	FIELD(WORDS, library),
	FIELD(WORDS, site_library),
	FIELD(NUMBER, cache_limit),
	FIELD(TEXT, shared_cache),
	FIELD(TEXT, identity),
	FIELD(WORDS, hot_layers),
	FIELD(NUMBER, offset),
	FIELD(NUMBER, size),
	FIELD(NUMBER, cpus),
	FIELD(NUMBER, first_cpu),
	FIELD(FLAG, for_all),
	FIELD(FLAG, shows_owners),
	FIELD(TEXT, default_registry),
	FIELD(WORDS, mirrors),
	FIELD(WORDS, plain_http_hosts),
	FIELD(TEXT, ca_file),
	FIELD(NUMBER, stall_seconds),
	FIELD(WORDS, policy.trusted_keys),
	FIELD(WORDS, policy.allowed_registries),
	FIELD(TEXT, policy.registries_file),
	FIELD(TEXT, policy.signature_file),
	FIELD(WORDS, keys),
	FIELD(TEXT, user),
	FIELD(TEXT, auth_file),
	FIELD(FLAG, reads_password),
	FIELD(FLAG, refresh),
	FIELD(FLAG, offline),
	FIELD(FLAG, unpack),
	FIELD(FLAG, needs_digest),
	FIELD(FLAG, only_pins),
	FIELD(TEXT, version),
	FIELD(TEXT, description),
	FIELD(TEXT, license),
	FIELD(TEXT, group),
	FIELD(FLAG, pack),
	FIELD(FLAG, add),
	FIELD(FLAG, delete_data),
	FIELD(FLAG, restore),
	FIELD(WORDS, variables),
	FIELD(TEXT, step.lower),
	FIELD(TEXT, step.workspace),
	FIELD(TEXT, step.stage),
	FIELD(TEXT, step.context),
	FIELD(TEXT, step.ignore_file),
	FIELD(TEXT, step.from_part),
	FIELD(TEXT, step.destination),
	FIELD(TEXT, step.owner),
	FIELD(TEXT, step.mode),
	FIELD(TEXT, step.checksum),
	FIELD(WORDS, step.sources),
	FIELD(WORDS, step.files),
	FIELD(WORDS, step.exclusions),
	FIELD(FLAG, step.is_add),
	FIELD(FLAG, step.keeps_parents),
	FIELD(FLAG, step.keeps_scripts),
	FIELD(FLAG, step.no_cache),
	FIELD(FLAG, step.has_grown),
	FIELD(WORDS, in_use),
	FIELD(FLAG, force),
	FIELD(FLAG, dry_run),
	FIELD(FLAG, all),
	FIELD(FLAG, json),
	FIELD(FLAG, quiet),
	FIELD(FLAG, verbose),
	FIELD(FLAG, checks_copy),
};

bool step_source_is_url(const char *source)
{
	return after(source, "http://") || after(source, "https://");
}

struct words image_request_arguments(const struct image_request *request)
{
	struct words argv = { 0 };

	array_each (field, fields) {
		const void *value = (const char *)request + field->offset;

		if (field->type == TEXT && *(const char *const *)value)
			list_add(&argv, format("%s%s", field->prefix, *(const char *const *)value));
		else if (field->type == NUMBER && *(const double *)value != 0)
			list_add(&argv, format("%s%.17g", field->prefix, *(const double *)value));
		else if (field->type == FLAG && *(const bool *)value)
			list_add(&argv, field->prefix);
		else if (field->type == WORDS)
			list_each (word, (const struct words *)value)
				list_add(&argv, format("%s%s", field->prefix, *word));
	}
	return argv;
}

struct words image_request_encode(const char *verb, const struct image_request *request)
{
	struct words argv = { 0 }, arguments = image_request_arguments(request);

	words_add(&argv, path_installed(IMAGE_HELPER), verb);
	words_append(&argv, &arguments);
	return argv;
}

static bool decode_one(const char *argument, struct image_request *request)
{
	array_each (field, fields) {
		const char *text = after(argument, field->prefix);
		void *value = (char *)request + field->offset;

		if (!text)
			continue;
		if (field->type == TEXT)
			*(const char **)value = text;
		else if (field->type == NUMBER)
			*(double *)value = strtod(text, NULL);
		else if (field->type == FLAG)
			*(bool *)value = true;
		else
			list_add((struct words *)value, text);
		return true;
	}
	return false;
}

int image_request_decode(char *const *arguments, struct image_request *request, struct error *err)
{
	*request = (struct image_request){ 0 };
	for (; *arguments; arguments++)
		if (!decode_one(*arguments, request))
			return fail(err, "berth and berth-image are of different releases; "
					 "install berth again");
	return 0;
}
