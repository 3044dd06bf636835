/* Reads a dataset's entries from an archive or a squashfs. */
#pragma once

#include "images/datasets/batch.h"

/* Scans a tar, compressed or not, or a zip. */
int intake_archive(int fd, const struct receiver *receiver, struct error *err);
/* Scans the squashfs of a packed version. */
int intake_pack(int fd, const struct receiver *receiver, struct error *err);
