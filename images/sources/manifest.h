/* From an index or a manifest of OCI's or Docker's to a source. */
#pragma once

#include "images/layers/tar.h"
#include "images/sources/repository.h"
#include "images/sources/source.h"

/* The distribution spec has registries take manifests of 4 MB; configs hold long histories. */
#define MANIFEST_DOCUMENT_MAX (16 * MIB)

/* Parses a JSON document, which must match wanted's digest if it has one. Then fills that in. */
json_t *manifest_fetch(struct repository *repository, struct descriptor *wanted, struct error *err);

/* Starts at the tag or digest of the source's name. platform may be NULL. */
int manifest_open_remote(struct repository *repository, const char *platform, struct source *source,
			 struct error *err);
/* Starts at one of these entries of an index. */
int manifest_open_among(struct repository *repository, const json_t *entries, const char *platform,
			struct source *source, struct error *err);

/* An index may list things of other types, which are to be passed over. */
bool manifest_is_known(const json_t *entry);

int manifest_refuse_schema_1(struct error *err);
int manifest_apply_config(const json_t *config, struct source *source, struct error *err);
int manifest_add_layer(struct repository *repository, struct descriptor blob, enum tar_kind kind,
		       struct source *source, struct error *err);
