/* Reads a root file system or an overlay from a directory, as the entries of a layer. */
#pragma once

#include "images/ext3/superblock.h"
#include "images/layers/layer.h"

/* In an overlay, devices are whiteouts. */
enum directory_role { AS_ROOT, AS_OVERLAY };

int directory_read(int directory, enum directory_role role, struct entry_sink *sink,
		   struct error *err);
/* Reads the overlay that fuse2fs serves from this ext3. It may also have markers; see layout.h. */
int directory_read_ext3(int upper, const struct ext3 *ext3, struct entry_sink *sink,
			struct error *err);
