/* Images that were saved to disk as tar layers. */
#pragma once

#include "images/sources/bundle.h"
#include "images/sources/source.h"

/* Opens the image with the source's tag in an OCI layout or archive, or a docker save archive. */
int saved_image_open(struct bundle *bundle, const char *platform, struct source *source,
		     struct error *err);

/* Opens a root file system tarball, which is already open as source->file. */
int saved_root_open(struct source *source, struct error *err);
