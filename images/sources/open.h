/* Opens any kind of image name as a source. */
#pragma once

#include "images/index/request.h"
#include "images/sources/source.h"

/*
 * Reads manifests and headers only. staging is a directory for temporary files. Every fetch starts
 * here, so these two functions refuse what the policy does not allow to be fetched.
 */
int source_open(const struct image_request *request, const struct image_name *name, int staging,
		struct source *source, struct error *err);
/* Downloads the SIF into fd, an empty file, and opens that file as the source. */
int source_download(const struct image_request *request, struct source *source, int fd,
		    struct error *err);
