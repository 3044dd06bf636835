/* Uploads blobs and a manifest to a repository, following the OCI distribution spec. */
#pragma once

#include "images/index/name.h"
#include "images/registry/http.h"
#include "images/registry/login.h"

struct uploader {
	struct login login;
	const char *repository_url;
	uint64_t bytes_sent;
};

/* Returns the settings for all of a push, which may also fetch from other registries. */
const struct image_request *upload_settings(const struct image_request *request,
					    const struct image_name *target);
void uploader_start(struct uploader *uploader, const struct image_request *settings,
		    const struct image_name *name);
/* Returns 1 if the repository has the blob, and 0 if not. */
int upload_is_needless(struct uploader *uploader, const char *digest, struct error *err);
/* Asks the registry to take the blob from another of its repositories. Returns whether it did. */
bool upload_by_mounting(struct uploader *uploader, const char *digest, const char *repository);
/* Skips a blob that the repository already has. Retries after a busy server or a cut connection. */
int upload_blob(struct uploader *uploader, const char *digest, struct upload blob,
		struct error *err);
int upload_manifest(struct uploader *uploader, const char *tag, struct upload manifest,
		    struct error *err);
