/* Opens an image as a source, preferring the copy that a job would run. */
#pragma once

#include "images/index/request.h"
#include "images/sources/source.h"
#include "images/store/store.h"

/*
 * Looks in the libraries, then in the cache, and only then at the name's own source. A SIF on a
 * server is downloaded. The record's reference says where the image first came from.
 */
int stored_source_open(const struct image_request *request, const struct store *store,
		       const struct image_name *name, struct source *source, struct error *err);

/* Makes a source of the layers that this node has unpacked. Returns false if it lacks any. */
bool stored_source_from_cache(const struct store *store, const struct image_name *name,
			      const struct image_record *record, struct source *source);

/* If the open file is a derived image in a library, reads its record and returns the library. */
const char *stored_source_find_derived(const struct source *source, struct image_record *record);

/* Writes the image to the empty file fd as a SIF that needs no other file, and verifies it. */
int stored_source_write_sif(const struct store *store, struct source *source, int fd,
			    struct error *err);
