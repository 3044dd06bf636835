/* Fills in a source from an OCI or Docker index or manifest. */
#pragma once

#include "images/layers/tar.h"
#include "images/registry/repository.h"
#include "images/sources/source.h"

/* Fetches and parses a JSON document. Verifies wanted->digest if set, and otherwise sets it. */
json_t *manifest_fetch(struct repository *repository, struct descriptor *wanted, struct error *err);

/* Opens the image at the tag or digest of the source's name. platform may be NULL. */
int manifest_open_remote(struct repository *repository, const char *platform, struct source *source,
			 struct error *err);
/* Opens the image that fits platform best among these entries of an index. */
int manifest_open_among(struct repository *repository, const json_t *entries, const char *platform,
			struct source *source, struct error *err);

/* Returns false for an index entry that is neither a manifest nor an index, and must be skipped. */
bool manifest_is_known(const json_t *entry);

int manifest_apply_config(const json_t *config, struct source *source, struct error *err);
int manifest_add_layer(struct repository *repository, struct descriptor blob, enum tar_kind kind,
		       struct source *source, struct error *err);
