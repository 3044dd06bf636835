/* berth's SIFs: a note of the origin, one squashfs, and a checksum of both. */
#pragma once

#include "images/index/record.h"
#include "images/sif/read.h"
#include "images/squashfs/writer.h"

/* To fd, which is empty. Of the record it takes the digest and the platform. */
int sif_write(int fd, const struct image_record *record, const struct merge *merge,
	      struct packed_layer *layers, size_t layer_count, struct error *err);

/* Compares a SIF that has a checksum with it. Objects that were added later are left out. */
int sif_check(int fd, const struct sif *sif, struct error *err);
/* A library's SIF: with the digest in its record, unless that is NULL, and with its own checksum.
 */
int sif_check_file(const char *path, const char *digest, struct error *err);
