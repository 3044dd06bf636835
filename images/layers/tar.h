/* Reads layers that are tar files, compressed or not. */
#pragma once

#include "images/layers/layer.h"
#include "images/layers/unarchiver.h"

enum tar_kind {
	/* The digest covers the bytes as stored. */
	TAR_LAYER,
	/* The digest covers the decompressed bytes, as in docker save. */
	TAR_LAYER_BY_DIFF_ID,
	/* Like TAR_ROOT, but there is no digest and absolute names are refused. */
	TAR_DATASET,
	/* A whole root file system: it has no whiteouts, and no manifest gives its digest. */
	TAR_ROOT,
};

/* Reads blob to its end, and closes it. */
int tar_read_layer(struct stream *blob, enum tar_kind kind, const char *digest,
		   struct entry_sink *sink, struct error *err);

/* Passes one entry to sink. The archive may be in any format that libarchive reads. */
int tar_pass_entry(struct unarchiver *tar, struct archive_entry *header, enum tar_kind kind,
		   struct entry_sink *sink, struct error *err);

/* Normalises name into a buffer of PATH_MAX bytes. Fails if name leaves the root or is too long. */
int tar_normal_path(const char *name, char *path, struct error *err);
