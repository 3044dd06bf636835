/* Layers that are tar files, compressed or not. */
#pragma once

#include "images/layers/layer.h"
#include "images/layers/unarchiver.h"

enum tar_kind {
	TAR_LAYER,	      /* the digest is of the bytes as stored */
	TAR_LAYER_BY_DIFF_ID, /* it is of the bytes decompressed, as in docker save */
	TAR_DATASET,	      /* like the next, with no digest; a name must not be absolute */
	TAR_ROOT,	      /* a whole root: no whiteouts, and no manifest that vouches for it */
};

/* Reads blob to its end, and closes it. */
int tar_read_layer(struct stream *blob, enum tar_kind kind, const char *digest,
		   struct entry_sink *sink, struct error *err);

/* One entry, of any format that libarchive reads. */
int tar_pass_entry(struct unarchiver *tar, struct archive_entry *header, enum tar_kind kind,
		   struct entry_sink *sink, struct error *err);

/* Into a buffer of PATH_MAX. Fails if name leads out of the root or is past a limit. */
int tar_normal_path(const char *name, char *path, struct error *err);
