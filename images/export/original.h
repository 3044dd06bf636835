/*
 * berth stores an image as a squashfs, from which its layers cannot be made again. This module gets
 * them back from the original, which is the OCI image with the same digest.
 */
#pragma once

#include "images/export/blob.h"
#include "images/index/request.h"
#include "images/sources/source.h"

struct original_search {
	const struct image_request *request;
	const char *name, *digest, *platform; /* of the image that berth stored */
	const struct image_name *target;      /* the repository that is pushed to, or NULL */
	struct destination *destination;
	int staging;
};

struct original {
	const json_t *config;
	struct layer_blobs layers;
	/* Both are set only if they are in OCI's formats, and so can be passed on unchanged. */
	struct blob manifest_blob, config_blob;
	const char *reference; /* NULL unless it came from a registry */
};

/*
 * Fetches and verifies the layers that the destination lacks, and sends nothing. Returns 0, with
 * the reason in err, if the original cannot be had.
 */
int original_obtain(const struct original_search *search, struct original *original,
		    struct error *err);
