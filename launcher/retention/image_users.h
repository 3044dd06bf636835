/* Tracks the queued jobs, modules and kernels that still need an image in the library. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/user.h"
#include "launcher/submit/submission.h"

/* A file in the library that tells berth image remove and prune to spare an image. It counts while
 * this process lives, and afterwards only if it has been filled in. */
struct image_note {
	const char *path; /* NULL if the image is in no library that the user can write to */
	int fd;
};

/* image is a digest, a reference with one, or the path of a SIF in a library. */
struct image_note image_note_start(const struct config *config, const char *image);
void image_note_job(const struct image_note *note, const struct backend *backend,
		    const struct submission *submission);
void image_note_discard(const struct image_note *note);

/* Leaves a note for a module or a kernel. It counts while the file at path names the image. */
void image_users_add_file(const struct config *config, const char *image, const char *description,
			  const char *path);

/* Returns DIGEST=DESCRIPTION for each user of an image in the first library. It may query the
 * schedulers. */
struct words image_users_find(const struct config *config, const struct user *user);
