/* Images that were saved to disk as tar layers. */
#pragma once

#include "images/sources/bundle.h"
#include "images/sources/source.h"

/* An OCI layout or archive, or what docker save wrote: the image with the source's tag. */
int saved_image_open(struct bundle *bundle, const char *platform, struct source *source,
		     struct error *err);

/* A root tarball, open as source->file. */
int saved_root_open(struct source *source, struct error *err);
