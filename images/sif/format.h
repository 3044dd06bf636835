/* The Singularity Image Format, version 01. It is packed and, like berth's hosts, little-endian. */
#pragma once

#include <stdint.h>

#define SIF_LAUNCH_LINE "#!/usr/bin/env run-singularity\n"
#define SIF_MAGIC "SIF_MAGIC"
#define SIF_VERSION "01"
#define SIF_GROUP_MARK 0xf0000000U
#define SIF_FIRST_GROUP (SIF_GROUP_MARK | 1)

/* berth's own objects; berth-images(7) describes them. */
#define SIF_ORIGIN_NAME "berth.json"
#define SIF_CHECKSUM_NAME "berth.sha256"
/* Apptainer's object for the OCI config. berth uses the same name for a file in /.singularity.d. */
#define SIF_CONFIG_NAME "oci-config.json"

enum { SIF_PARTITION = 0x4004, SIF_JSON = 0x4006, SIF_GENERIC = 0x4007, SIF_OCI_BLOB = 0x400b };
enum { SIF_SIGNATURE = 0x4005, SIF_SIGNATURES_MAX = 32 };
enum { SIF_SQUASHFS = 1, SIF_EXT3 = 2, SIF_RAW = 4, SIF_ENCRYPTED = 5, SIF_GOCRYPTFS = 6 };
enum { SIF_PRIMARY = 2, SIF_OVERLAY = 4 };

struct __attribute__((packed)) sif_header {
	char launch[32], magic[10], version[3], architecture[3];
	uint8_t uuid[16];
	int64_t created, modified;
	uint64_t descriptors_free, descriptors_total, descriptors_offset, descriptors_size;
	uint64_t data_offset, data_size;
};

struct __attribute__((packed)) sif_descriptor {
	uint32_t type;
	uint8_t used;
	uint32_t id, group, linked_id;
	uint64_t offset, size, size_with_padding;
	int64_t created, modified, uid, gid;
	char name[128];
	/* These fields apply to a partition. */
	uint32_t file_system, role;
	char architecture[3], unused[373];
};

_Static_assert(sizeof(struct sif_header) == 128 && sizeof(struct sif_descriptor) == 585, "packed");

/* Indexed by the number in the architecture field. */
static const char *const sif_platforms[] = {
	[1] = "linux/386",	 [2] = "linux/amd64",  [3] = "linux/arm",
	[4] = "linux/arm64",	 [5] = "linux/ppc64",  [6] = "linux/ppc64le",
	[7] = "linux/mips",	 [8] = "linux/mipsle", [9] = "linux/mips64",
	[10] = "linux/mips64le", [11] = "linux/s390x", [12] = "linux/riscv64",
	[13] = "linux/loong64",
};
