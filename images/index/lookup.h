/* Resolves an image's name to a tree or a file that can be run, using only berth's records. */
#pragma once

#include "images/index/name.h"
#include "images/index/places.h"
#include "images/index/record.h"
#include "images/index/request.h"

enum image_place { PLACE_NONE, PLACE_DIRECTORY, PLACE_FILE, PLACE_CACHE, PLACE_LIBRARY };

struct image {
	struct image_record record;
	const char *path;
	bool is_file; /* the file has to be mounted, starting at record.squashfs_offset */
	int fd;	      /* the file or directory; a tree in the cache is locked against eviction */
	enum image_place place; /* where it was found */
};

/* Looks for the name's record in the libraries, and then in the cache. */
bool lookup_record(const struct image_request *request, const struct cache *cache,
		   const struct image_name *name, struct image_record *record);

/* A name is local if berth build or berth image tag gave it. No registry is asked for it. */
bool lookup_local_name(const struct image_request *request, const struct image_name *name,
		       struct image_record *record);
/* Call this before asking a registry for a name whose image is not stored. */
int lookup_check_not_local(const struct image_request *request, const struct image_name *name,
			   struct error *err);
/* Returns whether the name must be resolved again, as with --pull always. */
bool lookup_wants_refresh(const struct image_request *request, const struct image_name *name);

/* Opens the image's tree in the cache, or else its SIF. Returns false if berth-image has to import
 * the image first. */
bool lookup_image(const struct image_request *request, const struct cache *cache,
		  const struct image_name *name, const struct image_record *record,
		  struct image *image);

/* Returns the first library that has the digest's SIF, and reads its record; or returns NULL. */
const char *lookup_library(const struct image_request *request, const char *digest,
			   struct image_record *record);

/* Whether a tmp cleaner or rm has removed the image's cached tree, in spite of the lock. */
bool image_was_cleaned_away(const struct image *image);

/* If word is a prefix of exactly one stored image's digest, as berth image list prints it, returns
 * the whole digest. Otherwise returns word. */
const char *lookup_complete_digest(const struct words *libraries, const char *cache,
				   const char *word);
