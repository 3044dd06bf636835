/* Uploads blobs and a manifest to a repository, following the OCI distribution spec. */
#pragma once

#include "images/index/name.h"
#include "images/registry/http.h"
#include "images/registry/login.h"

struct uploader {
	struct login login;
	const char *repository_url;
};

void uploader_start(struct uploader *uploader, const struct image_request *settings,
		    const struct image_name *name);
/* Skips a blob that the repository already has. Retries after a busy server or a cut connection. */
int upload_blob(struct uploader *uploader, const char *digest, struct upload blob,
		struct error *err);
int upload_manifest(struct uploader *uploader, const char *tag, struct upload manifest,
		    struct error *err);
