/* Reads a dataset's entries from an archive or a squashfs. */
#pragma once

#include "images/datasets/batch.h"

/* Scans a tar, compressed or not, or a zip. */
int scan_archive(int fd, const struct item_handlers *handlers, struct error *err);
/* Scans the squashfs of a packed version. */
int scan_pack(int fd, const struct item_handlers *handlers, struct error *err);
