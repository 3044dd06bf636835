/*
 * What will need an image of the library later: a queued job, a module or a kernel. Each leaves a
 * note in the library, so that berth image remove and prune can spare the image.
 */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/user.h"
#include "launcher/submit/submission.h"

/* It counts for as long as this process lives, and then if it has been filled in. */
struct image_note {
	const char *path; /* NULL if the image is in no library that the user can write to */
	int fd;
};

/* image is a digest, a reference with one, or the path of a SIF in a library. */
struct image_note image_note_start(const struct config *config, const char *image);
void image_note_job(const struct image_note *note, const struct backend *backend,
		    const struct submission *submission);
void image_note_discard(const struct image_note *note);

/* The same for a module or a kernel, whose note counts while the file at path names the image. */
void image_users_add_file(const struct config *config, const char *image, const char *description,
			  const char *path);

/* DIGEST=DESCRIPTION for each user of an image in the first library. It may ask the schedulers. */
struct words image_users_find(const struct config *config, const struct user *user);
