#include "images/index/policy.h"

#include "images/index/reference.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* Returns HOST/PATH, or NULL for a URL whose path may lead out of its own prefix. */
static const char *origin_of_name(const struct image_name *name)
{
	if (name->kind == IMAGE_REGISTRY)
		return path_join(name->registry, name->repository);

	const char *rest = strstr(name->text, "://") + strlen("://"), *path = strchrnul(rest, '/');

	if (text_matches(path, "*/..* *%2[eEfF]* *%5[cC]* *\\\\*"))
		return NULL;
	return format("%s%s", registry_canonical(text_before(rest, "/")), path);
}

int policy_check_origin(const struct image_policy *policy, const struct image_name *name,
			struct error *err)
{
	/* Like an archive, an image of docker's does not say where it came from. */
	if (!policy->registries_file || !image_is_remote(name) || name->kind == IMAGE_DAEMON)
		return 0;

	const char *origin = origin_of_name(name);

	list_each (allowed, &policy->allowed_registries)
		if (origin && path_below(origin, *allowed))
			return 0;
	if (!policy->allowed_registries.count)
		return fail(err, "%s allows images from no registry; use a file, or ask your site",
			    policy->registries_file);
	return fail(err, "%s allows only images from %s; use one of those, or ask your site",
		    policy->registries_file, text_join(&policy->allowed_registries, ", "));
}

int policy_refuse_unsigned(const struct image_policy *policy, struct error *err)
{
	return fail_within(err, "%s requires a signature", policy->signature_file);
}
