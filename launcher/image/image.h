/* Finds images by berth's own records, and starts berth-image only when there is work for it. */
#pragma once

#include "images/index/lookup.h"
#include "images/index/record.h"
#include "images/index/request.h"
#include "launcher/image/helper.h"
#include "launcher/request/config.h"
#include "launcher/request/job_options.h"
#include "runtime/base/file.h"

bool fuse_is_available(void);

/*
 * Resolves an alias, and prefers a name that was built or tagged here to a directory of that name.
 */
const char *image_word(const struct config *config, const char *typed);
/* Returns a request with the settings and no image. The caller may add to it. */
struct image_request image_request_base(const struct image_options *options,
					const struct config *config);
/* Likewise with one image, which is a word as the user typed it. */
struct image_request image_request_for(const char *image, const struct image_options *options,
				       const struct config *config);

/*
 * Resolves the image, imports it if need be, holds it to the policy, and keeps it open. Its
 * reference is the full name.
 */
int image_obtain(const struct image_request *wanted, struct image *image, struct error *err);
/* Returns whether a job can run the image without a download, and without unpacking it. */
bool image_needs_no_copy(const struct image_request *wanted);
/* Unpacks a squashfs into the cache, and returns the tree's path. Returns NULL on failure. */
const char *image_unpack(const char *path, const struct config *config, struct error *err);
/* Reads what the scripts in a squashfs set. */
int image_describe(const char *path, const struct config *config, struct image_record *record,
		   struct error *err);

/* Creates the library that is written to, if it is the site's. */
void image_make_site_library(const struct config *config);
