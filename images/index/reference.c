#include "images/index/reference.h"

#include <ctype.h>

#include "runtime/base/text.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { REPOSITORY_MAX = 255, TAG_MAX = 128 };

static bool consists_of(const char *text, const char *allowed)
{
	return *text && !text[strspn(text, allowed)];
}

const char *registry_canonical(const char *host)
{
	char *lower = text_copy(host);

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text_matches(lower, "index.docker.io registry-1.docker.io") ? DOCKER_HUB : lower;
}

static bool is_repository(const char *repository)
{
	struct words parts = text_split(repository, '/');

	list_each (part, &parts)
		if (!consists_of(*part, LOWER_AND_DIGITS "._-") ||
		    text_matches(*part, "[._-]* *[._-] *..*"))
			return false;
	return strlen(repository) <= REPOSITORY_MAX;
}

static int check(const struct image_name *name, struct error *err)
{
	if (name->digest && !digest_hex(name->digest))
		return fail(err, "a digest is sha256: and 64 hex digits");
	if (!consists_of(name->registry, LOWER_AND_DIGITS ".-_:[]"))
		return fail(err, "'%s' is no host name", name->registry);
	if (!is_repository(name->repository))
		return fail(err,
			    "no file has this name, and a registry's names hold only lower-case "
			    "letters and digits, joined by . _ - or /");
	if (name->tag && (!consists_of(name->tag, LOWER_AND_DIGITS UPPER "._-") ||
			  strchr(".-", *name->tag) || strlen(name->tag) > TAG_MAX))
		return fail(err, "a tag is 1 to 128 letters, digits and . _ -");
	return 0;
}

int reference_parse(const char *reference, const char *default_registry, struct image_name *name,
		    struct error *err)
{
	char *rest = text_copy(reference), *mark = strrchr(rest, '@');

	*name = (struct image_name){ .kind = IMAGE_REGISTRY };
	if (mark && strchr(mark, '/'))
		return fail(err,
			    "image %s: a password has no place in its name; set "
			    "BERTH_REGISTRY_USER and BERTH_REGISTRY_PASSWORD",
			    reference + (mark - rest) + 1);
	if (mark) {
		*mark = 0;
		name->digest = mark + 1;
	}
	if ((mark = strrchr(rest, ':')) && !strchr(mark, '/')) {
		*mark = 0;
		name->tag = mark + 1;
	}

	const char *first = text_before(rest, "/");
	bool has_registry =
		strchr(rest, '/') && (strpbrk(first, ".:") || equal(first, "localhost"));

	name->registry = registry_canonical(has_registry       ? first
					    : default_registry ? default_registry
							       : DOCKER_HUB);
	name->repository = has_registry ? strchr(rest, '/') + 1 : rest;
	if (equal(name->registry, DOCKER_HUB) && !strchr(name->repository, '/'))
		name->repository = format("library/%s", name->repository);
	if (check(name, err) < 0)
		return fail_within(err, "image %s", reference);
	/* If the reference has a digest, its tag is ignored. */
	name->tag = name->digest ? NULL : name->tag ? name->tag : "latest";
	name->text = format("%s/%s%s%s", name->registry, name->repository, name->digest ? "@" : ":",
			    name->digest ? name->digest : name->tag);
	name->key = name->text;
	return 0;
}
