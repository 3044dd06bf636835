/* From a name to something that a job can start from, by berth's own records alone. */
#pragma once

#include "images/index/name.h"
#include "images/index/places.h"
#include "images/index/record.h"
#include "images/index/request.h"

enum image_place { PLACE_NONE, PLACE_DIRECTORY, PLACE_FILE, PLACE_CACHE, PLACE_LIBRARY };

struct image {
	struct image_record record;
	const char *path;
	bool is_file; /* to be mounted, from record.squashfs_offset on */
	int fd;	      /* the file or directory; a tree in the cache is locked against eviction */
	enum image_place place; /* where it was found */
};

/* Through the library, then the cache. */
bool lookup_record(const struct image_request *request, const struct cache *cache,
		   const struct image_name *name, struct image_record *record);

/* From the cache if it is there, else from its SIF. False if that takes work by berth-image. */
bool lookup_image(const struct image_request *request, const struct cache *cache,
		  const struct image_name *name, const struct image_record *record,
		  struct image *image);

/* The first library that has the digest's SIF, with its record; or NULL. */
const char *lookup_library(const struct image_request *request, const char *digest,
			   struct image_record *record);

/* Whether a cleaner or an rm has been at its tree in the cache, in spite of the lock. */
bool image_was_cleaned_away(const struct image *image);

/* The whole digest, if word is the start of just one stored image's, as image list prints it; else
 * word. */
const char *lookup_complete_digest(const struct words *libraries, const char *cache,
				   const char *word);
