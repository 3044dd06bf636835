#include "images/index/reference.h"

#include <ctype.h>

#include "images/index/digest_hex.h"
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

static int check(const struct reference *reference, struct error *err)
{
	if (reference->digest && !digest_hex(reference->digest))
		return fail(err, "a digest is sha256: and 64 hex digits");
	if (!consists_of(reference->registry, LOWER_AND_DIGITS ".-_:[]"))
		return fail(err, "'%s' is no host name", reference->registry);
	if (!is_repository(reference->repository))
		return fail(err,
			    "no file has this name, and a registry's names hold only lower-case "
			    "letters and digits, joined by . _ - or /");
	if (reference->tag && (!consists_of(reference->tag, LOWER_AND_DIGITS UPPER "._-") ||
			       strchr(".-", *reference->tag) || strlen(reference->tag) > TAG_MAX))
		return fail(err, "a tag is 1 to 128 letters, digits and . _ -");
	return 0;
}

int reference_parse(const char *text, const char *default_registry, struct reference *reference,
		    struct error *err)
{
	char *rest = text_copy(text), *mark = strrchr(rest, '@');

	*reference = (struct reference){ 0 };
	if (mark && strchr(mark, '/'))
		return fail(err,
			    "image %s: a password has no place in its name; set "
			    "BERTH_REGISTRY_USER and BERTH_REGISTRY_PASSWORD",
			    text + (mark - rest) + 1);
	if (mark) {
		*mark = 0;
		reference->digest = mark + 1;
	}
	if ((mark = strrchr(rest, ':')) && !strchr(mark, '/')) {
		*mark = 0;
		reference->tag = mark + 1;
	}

	const char *first = text_before(rest, "/");
	bool has_registry =
		strchr(rest, '/') && (strpbrk(first, ".:") || equal(first, "localhost"));

	reference->registry = registry_canonical(has_registry	    ? first
						 : default_registry ? default_registry
								    : DOCKER_HUB);
	reference->repository = has_registry ? strchr(rest, '/') + 1 : rest;
	if (equal(reference->registry, DOCKER_HUB) && !strchr(reference->repository, '/'))
		reference->repository = format("library/%s", reference->repository);
	if (check(reference, err) < 0)
		return fail_within(err, "image %s", text);
	/* If the reference has a digest, its tag is ignored. */
	reference->tag = reference->digest ? NULL : reference->tag ? reference->tag : "latest";
	reference->text = format("%s/%s%s%s", reference->registry, reference->repository,
				 reference->digest ? "@" : ":",
				 reference->digest ? reference->digest : reference->tag);
	return 0;
}
