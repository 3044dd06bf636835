/* Writes and verifies berth's SIFs, which hold an origin object, one squashfs and a checksum. */
#pragma once

#include "images/index/record.h"
#include "images/sif/read.h"
#include "images/squashfs/writer.h"

struct sif_contents {
	const struct merge *merge;
	struct packed_layer *layers;
	size_t layer_count;
	const struct delta_base *base; /* NULL unless the SIF is a delta */
};

/* Writes to fd, which is an empty file. Only the record's digest and platform are used. */
int sif_write(int fd, const struct image_record *record, const struct sif_contents *contents,
	      struct error *err);

/* Returns the checksum that berth put in the file, in hexadecimal and unverified, or NULL. */
const char *sif_recorded_checksum(int fd, const struct sif *sif);

/* Verifies the checksum of a SIF that has one. Objects that were added later are not covered. */
int sif_check(int fd, const struct sif *sif, struct error *err);
/* Returns whether objects other than signatures were added to a SIF that berth wrote. */
bool sif_has_additions(int fd);
/* Verifies a library's SIF against digest, unless that is NULL, and its embedded checksum. */
int sif_check_file(const char *path, const char *digest, struct error *err);
