/* Reads a root file system or an overlay from a directory, as the entries of a layer. */
#pragma once

#include "images/layers/layer.h"

/* In an overlay, devices are whiteouts. An ext3 overlay may also have markers; see layout.h. */
enum directory_role { AS_ROOT, AS_OVERLAY, AS_EXT3_OVERLAY };

int directory_read(int directory, enum directory_role role, struct entry_sink *sink,
		   struct error *err);
