#include "launcher/recipes/dockerfile_arguments.h"

#include "images/index/platform.h"
#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define PREDEFINED                                                                                 \
	"TARGETSTAGE TARGETPLATFORM TARGETOS TARGETARCH TARGETVARIANT BUILDPLATFORM BUILDOS "      \
	"BUILDARCH BUILDVARIANT"
#define PROXIES "http_proxy https_proxy ftp_proxy no_proxy all_proxy"

static void add_platform(struct words *pairs, const char *prefix, const char *platform)
{
	static const char *const parts[] = { "OS", "ARCH", "VARIANT" };
	struct words values = text_split(platform, '/');

	list_add(pairs, format("%sPLATFORM=%s", prefix, platform));
	for (size_t i = 0; i < COUNT(parts); i++)
		list_add(pairs, format("%s%s=%s", prefix, parts[i],
				       i < values.count ? values.items[i] : ""));
}

int arguments_predefine(struct variable_set *globals, const struct variable_set *given,
			const char *platform, const char *target, struct error *err)
{
	struct words pairs = words_of(format("TARGETSTAGE=%s", target ? target : "default"));

	add_platform(&pairs, "BUILD", platform_of_host());
	add_platform(&pairs, "TARGET", platform);
	list_each (pair, &given->pairs)
		if (text_matches(text_before(*pair, "="), PREDEFINED))
			list_add(&pairs, *pair);
	return variable_put_pairs(globals, &pairs, err);
}

void arguments_note_declared(json_t *declared, const struct instruction *instruction)
{
	if (instruction->keyword == KEYWORD_ARG)
		list_each (operand, &instruction->operands)
			json_object_set_new_nocheck(declared, text_before(*operand, "="),
						    json_true());
}

void arguments_warn_of_unused(const char *path, const struct variable_set *given,
			      const json_t *declared)
{
	list_each (pair, &given->pairs) {
		const char *name = text_before(*pair, "=");

		if (!json_object_get(declared, name) && !text_matches(name, PREDEFINED) &&
		    !text_matches(word_in_lower_case(name), PROXIES))
			say("--build-arg %s has no effect, as %s has no ARG %s", name, path, name);
	}
}
