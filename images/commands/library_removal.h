/* Removes images from the first library, with the parts and profiles that nothing else needs. */
#pragma once

#include "images/index/request.h"
#include "images/store/inventory.h"

struct removed_link {
	dev_t device;
	ino_t inode;
};

struct library_removal {
	const char *library;
	bool dry_run;
	int lock;
	const char *doubt;	 /* why no part may be removed, or NULL */
	struct inventory images; /* of all the libraries; a removed one has no files */
	struct words paths;	 /* the files removed so far */
	struct LIST_OF(struct removed_link) pretended; /* the links that a dry run has left */
	uint64_t freed;
};

/* Locks out builds until the end. With request->dry_run, the functions below only count. */
struct library_removal library_removal_begin(const struct image_request *request);
void library_removal_end(struct library_removal *self);

int library_remove_names(const struct library_removal *self, const struct stored_image *image,
			 struct error *err);
int library_remove_image(struct library_removal *self, const struct stored_image *image,
			 struct error *err);
/* Removes the parts that no record names, such as those of an interrupted build. */
int library_remove_unused_parts(struct library_removal *self, struct error *err);
