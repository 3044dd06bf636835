/* Pushes an image to a registry as an OCI image. */
#pragma once

#include "images/export/oci_image.h"

/* The tag moves only when all else has arrived. *sent is the size of the uploaded blobs. */
int oci_push(const struct export *export, struct export_result *result, uint64_t *sent,
	     struct error *err);
