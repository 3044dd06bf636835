/* Any image, wherever it is and however it is stored, as a description and a list of layers. */
#pragma once

#include "images/index/name.h"
#include "images/index/record.h"
#include "images/index/request.h"
#include "images/layers/layer.h"
#include "images/sif/read.h"
#include "images/squashfs/reader.h"

/* All that it holds lasts until the program ends. */
struct source {
	const struct image_name *name;
	struct image_record record; /* as much as is known before the layers are read */
	struct layers layers;
	struct layers changes; /* for a new SIF: they go over those, and over its /.singularity.d */
	bool has_config;       /* of OCI's; without one, /.singularity.d decides */

	/* An image that is one squashfs has no layers until source_identify. */
	struct squashfs *squashfs;
	struct sif sif;
	int file;

	/* A SIF on a server is no more than this, until source_download. */
	struct stream *(*open_download)(const struct source *self, struct error *err);
	const void *download_context;
};

/* Reads manifests and headers only. staging is a directory for temporary files. */
int source_open(const struct image_request *request, const struct image_name *name, int staging,
		struct source *source, struct error *err);

/* Into fd, an empty file, which then is the source. */
int source_download(const struct image_request *request, struct source *source, int fd,
		    struct error *err);

/*
 * Before a squashfs is unpacked or converted: one without block checksums is compared with its own
 * SHA-256, or else with file_digest, which a library has recorded for it or which is NULL.
 */
int source_check(const struct source *source, const char *file_digest, struct error *err);

/* For a squashfs: reads it all for its digest, unless that is known, and gives it layers. */
int source_identify(struct source *source, struct error *err);

/* Runs task on each layer, side by side and largest first, and shows the progress. */
int source_each_layer(const struct source *source, const char *activity,
		      int (*task)(void *context, size_t layer, struct error *), void *context,
		      struct error *err);

/* A file without a name, which goes when the program does. Failure is in errno. */
int nameless_file(int directory);
