/* Where the root file system lies in a SIF, a Singularity 2 image or a bare squashfs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/json.h"

struct sif {
	bool is_sif; /* and not only a squashfs */
	uint64_t squashfs_offset;
	const char *platform;	  /* or NULL */
	uint64_t checksum_offset; /* 0 unless berth wrote it */
	json_t *config;		  /* the OCI config that Apptainer has noted; or NULL */
};

/* Returns 1, or 0 if the file is none of the three. */
int sif_read(int fd, struct sif *sif, struct error *err);
