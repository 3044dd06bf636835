#include "launcher/image/pinning.h"

#include "images/index/lookup.h"
#include "images/index/name.h"
#include "images/index/places.h"
#include "images/index/record.h"
#include "launcher/image/gate.h"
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

/* Returns false unless a library has a SIF under this name. A local file is never looked up,
 * because its name says nothing about its contents. */
static bool find_in_library(const struct image_request *wanted, const struct image_name *name,
			    struct image_record *record)
{
	struct error ignored;
	struct cache cache;

	return (image_is_remote(name) || name->digest) && !lookup_wants_refresh(wanted, name) &&
	       cache_open(wanted->cache, &cache, &ignored) == 0 &&
	       lookup_record(wanted, &cache, name, record) && record->digest &&
	       lookup_library(wanted, record->digest, record);
}

bool image_is_local(const struct image_request *wanted, const struct image_name *name)
{
	struct image_record record;

	return lookup_local_name(wanted, name, &record) ||
	       (name->digest && lookup_library(wanted, name->digest, &record) && record.build);
}

static int check_direct(const struct image_request *wanted, const struct image_name *name,
			struct error *err)
{
	if (image_is_local(wanted, name))
		return fail(
			err,
			"--direct needs an image in a registry, for the kubelet to pull, and %s "
			"was built or tagged here; run berth push IMAGE docker://REFERENCE, and "
			"give the reference with the digest that it prints",
			name->text);
	if (name->kind != IMAGE_REGISTRY)
		return fail(err,
			    "--direct needs an image in a registry, for the kubelet to pull, and "
			    "%s is none",
			    name->text);
	return 0;
}

static const char *reference_for(const struct image_request *wanted, const struct image_name *name,
				 const char *digest, bool direct)
{
	struct image_record record;

	if (name->kind == IMAGE_REGISTRY && !image_is_local(wanted, name))
		return format("%s%.*s@%s", direct ? "" : "docker://", (int)strcspn(name->text, "@"),
			      name->text, digest);
	/* After a dry run, a job would not find a file by its digest. */
	return !wanted->dry_run || lookup_library(wanted, digest, &record) ? digest : name->text;
}

/* A pull checks what it fetches. This is for a stored image, and for a pod that has no berth. */
static int check_policy(const struct image_request *wanted, const struct image_name *name,
			const char *digest, struct error *err)
{
	return gate_check_image(wanted, name, &(struct image_record){ .digest = digest }, NULL,
				err);
}

int image_pin(const struct image_request *wanted, bool direct, const char **pinned,
	      struct error *err)
{
	struct image_record record;
	struct image_name name;

	if (image_name_parse(wanted->images.items[0], wanted->default_registry, wanted->platform,
			     &name, err) < 0 ||
	    (direct && check_direct(wanted, &name, err) < 0) ||
	    gate_check_name(wanted, &name, err) < 0)
		return -1;
	*pinned = name.text;
	if (name.kind == IMAGE_DIRECTORY)
		return 0;
	if (direct && (name.digest || wanted->offline))
		return check_policy(wanted, &name, name.digest, err);

	const char *digest = find_in_library(wanted, &name, &record) ? record.digest : NULL;
	bool needs_check = digest || direct;

	if (!digest && lookup_check_not_local(wanted, &name, err) < 0)
		return fail_within(err, "image %s", name.text);
	if (!digest && wanted->offline && image_is_remote(&name))
		return fail(err,
			    "image %s: the library does not have it, and --pull is never; run "
			    "berth pull first",
			    name.text);
	/* Only a download would tell the digest of a SIF on a web server. */
	if (!digest && wanted->dry_run && name.kind == IMAGE_URL)
		return 0;
	if (!digest && ask_for_digest(direct || wanted->dry_run ? "inspect" : "pull", *wanted,
				      &digest, err) < 0)
		return -1;
	*pinned = reference_for(wanted, &name, digest, direct);
	return needs_check ? check_policy(wanted, &name, digest, err) : 0;
}
