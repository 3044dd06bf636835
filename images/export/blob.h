/* The blobs of an OCI image that is being exported, and the interface to where they go. */
#pragma once

#include "images/layers/layer.h"
#include "images/registry/repository.h"
#include "runtime/base/json.h"

#define OCI_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define OCI_CONFIG "application/vnd.oci.image.config.v1+json"
#define OCI_TAR "application/vnd.oci.image.layer.v1.tar"

struct blob {
	const char *type, *digest;
	uint64_t size;
	/* The bytes are in text or in the temporary file fd. With neither, nothing is sent. */
	const char *text;
	int fd;
};

struct destination {
	/*
	 * Returns 1 if the blob need not be sent. repository names another repository that may have
	 * the blob, or is NULL.
	 */
	int (*has)(struct destination *self, const char *digest, const char *repository,
		   struct error *err);
	int (*put)(struct destination *self, const struct blob *blob, struct error *err);
};

struct layer_blob {
	struct blob blob;
	const char *diff_id;
	int64_t newest; /* the latest mtime in it, if berth wrote it */
};

struct layer_blobs LIST_OF(struct layer_blob);

struct blob blob_from_text(const char *type, struct bytes text);
struct blob blob_from_json(const char *type, const json_t *document);
/* These three write a temporary file in the directory staging, and leave none after a failure. */
int blob_from_layer(const struct layer *layer, int staging, struct layer_blob *result,
		    struct error *err);
int blob_from_tar(struct stream *tar, int staging, struct blob *blob, struct error *err);
/* Fetches and verifies the blob with this digest and size. */
int blob_fetch(struct repository *repository, int staging, struct blob *blob, struct error *err);

json_t *blob_descriptor(const struct blob *blob);
/* Closes the blob's file, whether or not it succeeds. */
int blob_send(struct blob *blob, struct destination *destination, struct error *err);
