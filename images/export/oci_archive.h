/* Writes an image as an OCI archive, which is an OCI layout in a tar. */
#pragma once

#include "images/export/oci_image.h"

/* Writes to fd, which is an empty file. name is the image's name in a registry, or NULL. */
int oci_archive_write(const struct export *export, const struct image_name *name, int fd,
		      bool is_gzipped, struct export_result *result, struct error *err);

/* Returns whether the file starts as the archives that berth writes do. */
bool oci_archive_is_own(const char *path);
