/* Turns any image into an OCI image, with a layer for each step that changed files. */
#pragma once

#include "images/export/blob.h"
#include "images/index/request.h"
#include "images/sources/source.h"
#include "images/store/store.h"

struct export
{
	const struct image_request *request;
	const struct store *store;
	struct source *source; /* from stored_source_open(); its variables are all known */
	const struct image_name *target; /* the repository that is pushed to, or NULL */
};

struct export_result {
	struct blob manifest;
	uint64_t size; /* of the config and the layers */
	size_t layers;
	bool is_flattened; /* the original layers could not be had */
};

/* Sends the layers and the config. The caller sends the manifest, which completes the image. */
int oci_image_write(const struct export *export, struct destination *destination,
		    struct export_result *result, struct error *err);
