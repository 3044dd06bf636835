/* Any image, wherever it is and however it is stored, as a description and a list of layers. */
#pragma once

#include "images/index/name.h"
#include "images/index/record.h"
#include "images/layers/layer.h"
#include "images/registry/repository.h"
#include "images/sif/read.h"
#include "images/squashfs/reader.h"

/* What an OCI image was read from, so that an export can pass it on. */
struct oci_documents {
	struct repository *repository;
	const char *top_digest; /* of the first index or manifest that was read */
	const json_t *manifest; /* NULL for an old docker save archive */
	const json_t *config;
	struct LIST_OF(struct descriptor) layers;
};

/* Everything that a source holds is permanent. */
struct source {
	const struct image_name *name;
	struct image_record record; /* as much as is known before the layers are read */
	struct layers layers;
	/* The layers of a new SIF that go on top of the source's layers and its /.singularity.d. */
	struct layers changes;
	/* Set if the image has an OCI config. Otherwise /.singularity.d describes the image. */
	bool has_config;
	struct oci_documents oci;
	const char *signer; /* the trusted key's path, once the policy's signature has been found */

	/* An image that is one squashfs has no layers until source_identify(). */
	struct squashfs *squashfs;
	struct sif sif;
	int file;

	/* For a SIF on a server, only these fields are set until source_download(). */
	struct stream *(*open_download)(const struct source *self, struct error *err);
	const void *download_context;
};

/*
 * Call this before unpacking or converting a squashfs. A squashfs without block checksums is
 * verified against its embedded SHA-256, or else against file_digest, which comes from a library's
 * record and may be NULL. Lower parts without block checksums are verified against their names.
 */
int source_check(const struct source *source, const char *file_digest, struct error *err);

/* Splits a squashfs source into layers. Unless its digest is known, this hashes the whole file. */
int source_identify(struct source *source, struct error *err);

/* Runs task on the layers in parallel, largest first, and shows the progress. */
int source_each_layer(const struct source *source, const char *activity,
		      int (*task)(void *context, size_t layer, struct error *), void *context,
		      struct error *err);
