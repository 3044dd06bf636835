/*
 * Holds a stored image to the allowed registries. Its digest, its path in a library and a name that
 * was given here say nothing of where it came from, so its record is asked.
 */
#pragma once

#include "images/index/lookup.h"

/* named is the record that is stored under the name. It is not read if the name is a path. */
int origin_check_stored(const struct image_request *request, const struct image_name *name,
			const struct image_record *named, struct error *err);
/* Checks the name under which the image was first stored, or that of its base. */
int origin_check_record(const struct image_policy *policy, const struct image_record *record,
			struct error *err);
