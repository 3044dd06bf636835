/* A squashfs through FUSE. */
#pragma once

#include "images/squashfs/reader.h"

/* Answers on a descriptor that is already mounted, until the mount has gone. */
int squashfs_serve(struct squashfs *image, const char *name, int fuse, struct error *err);
