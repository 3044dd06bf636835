/* Putting blobs and a manifest into a repository, by the OCI distribution spec. */
#pragma once

#include "images/index/name.h"
#include "images/registry/login.h"
#include "images/registry/transfer.h"

struct uploader {
	struct login login;
	const char *repository_url;
};

void uploader_start(struct uploader *uploader, const struct image_request *settings,
		    const struct image_name *name);
/* Unless the repository has it. What a busy server refuses, or a cut connection loses, is sent
 * again. */
int upload_blob(struct uploader *uploader, const char *digest, struct upload blob,
		struct error *err);
int upload_manifest(struct uploader *uploader, const char *tag, struct upload manifest,
		    struct error *err);
