#include "images/index/origin.h"

#include "runtime/base/path.h"

int origin_check_record(const struct image_policy *policy, const struct image_record *record,
			struct error *err)
{
	const char *reference =
		record->build ? json_text_at(json_object_get(record->build, "base"), "name")
			      : record->reference;
	struct image_name origin;

	if (image_name_of_origin(reference, &origin) &&
	    policy_check_origin(policy, &origin, err) < 0)
		return fail_within(err, "it comes from %s", origin.text);
	return 0;
}

/* A module or a kernel names its image in this way. */
static bool read_record_beside(const char *path, struct image_record *record)
{
	const char *real = path_is_in_library(path) ? path_real(path) : NULL;

	return real && record_read(AT_FDCWD,
				   library_record_path(path_parent(path_parent(real)),
						       library_file_digest(real)),
				   record);
}

int origin_check_stored(const struct image_request *request, const struct image_name *name,
			const struct image_record *named, struct error *err)
{
	const struct image_policy *policy = &request->policy;
	struct image_record first;

	if (!policy->registries_file)
		return 0;
	if (name->path)
		return read_record_beside(name->path, &first)
			       ? origin_check_record(policy, &first, err)
			       : 0;
	if (name->kind != IMAGE_DIGEST && !named->is_tag && !named->build) {
		if (policy_check_origin(policy, name, err) == 0)
			return 0;
		/* A queued job's image comes with only its digest. */
		if (!lookup_local_name(request, name, &first))
			return -1;
	}
	if (named->digest && lookup_library(request, named->digest, &first))
		return origin_check_record(policy, &first, err);
	return named->is_tag ? 0 : origin_check_record(policy, named, err);
}
