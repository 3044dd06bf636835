#include "launcher/image/pinning.h"

#include "images/index/lookup.h"
#include "images/index/name.h"
#include "images/index/places.h"
#include "images/index/record.h"
#include "launcher/image/image.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"

/* If berth-image fails, it has said why. */
static int ask_for_digest(const char *verb, struct image_request wanted, const char **digest,
			  struct error *err)
{
	struct bytes answer;

	wanted.json = wanted.only_pins = true;

	int status = image_helper_run(verb, &wanted, &answer, err);

	if (status < 0)
		return -1;
	*digest = status ? NULL : json_text_at(json_parse(&answer, err), "digest");
	return *digest ? 0
		       : fail(err, "nothing was queued or written, as the image could not be had");
}

/* Returns NULL unless a library has a SIF under this name. A local file is never looked up, because
 * its name says nothing about its contents. */
static const char *digest_in_library(const struct image_request *wanted,
				     const struct image_name *name)
{
	struct image_record record;
	struct error ignored;
	struct cache cache;

	if ((!image_is_remote(name) && !name->digest) || wanted->refresh ||
	    cache_open(wanted->cache, &cache, &ignored) < 0 ||
	    !lookup_record(wanted, &cache, name, &record) || !record.digest)
		return NULL;
	return lookup_library(wanted, record.digest, &record) ? record.digest : NULL;
}

int image_pin(const struct image_request *wanted, bool direct, const char **pinned,
	      struct error *err)
{
	struct image_name name;

	if (image_name_parse(wanted->images.items[0], wanted->default_registry, wanted->platform,
			     &name, err) < 0)
		return -1;
	if (direct && name.kind != IMAGE_REGISTRY)
		return fail(err,
			    "--direct needs an image in a registry, for the kubelet to pull, and "
			    "%s is none",
			    name.text);
	*pinned = name.text;
	if (name.kind == IMAGE_DIRECTORY || (direct && (name.digest || wanted->offline)))
		return 0;

	const char *digest = digest_in_library(wanted, &name);

	if (!digest && wanted->offline && image_is_remote(&name))
		return fail(err,
			    "image %s: the library does not have it, and --pull is never; run "
			    "berth pull first",
			    name.text);
	if (!digest && ask_for_digest(direct ? "inspect" : "pull", *wanted, &digest, err) < 0)
		return -1;
	*pinned = name.kind == IMAGE_REGISTRY
			  ? format("%s%.*s@%s", direct ? "" : "docker://",
				   (int)strcspn(name.text, "@"), name.text, digest)
			  : digest;
	return 0;
}
