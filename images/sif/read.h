/* Finds the root file system in a SIF, a Singularity 2 image or a bare squashfs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/json.h"

struct sif {
	bool is_sif;   /* false for the other two formats */
	bool is_delta; /* it needs the parts below it, so it must not be copied by itself */
	uint64_t squashfs_offset;
	uint64_t overlay_offset, overlay_size; /* of an embedded ext3 overlay, or 0 */
	const char *platform;		       /* or NULL */
	uint64_t checksum_offset;	       /* 0 unless berth wrote the file */
	json_t *config;			       /* the OCI config that Apptainer stored, or NULL */
};

/* Returns 1 on success, 0 if the file is in none of the three formats, and -1 on failure. */
int sif_read(int fd, struct sif *sif, struct error *err);
