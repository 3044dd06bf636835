/* A berth run that is written down, for another program to start from any directory and on any
 * node. */
#pragma once

#include "launcher/planning/planner.h"

struct wrapping {
	struct planner planner;
	struct words options; /* berth's path, "run", and the options as typed, with their paths
				 made absolute */
	const char *image;    /* a path; one from a registry has been pulled */
};

/* operands are IMAGE and what follows it. */
int wrapping_prepare(const struct request *request, const struct words *operands,
		     struct wrapping *wrapping, struct error *err);
/* Whether a job would find it. ENOENT in err->number if only that is wrong. */
int wrapping_check_program(const struct wrapping *wrapping, const char *program, struct error *err);

/* Where they go without -o. */
const char *wrapping_modules_directory(const struct user *user);
const char *wrapping_kernels_directory(const struct user *user);

/* Whole or not at all, below place. A file that lacks mark is not berth's, and is not replaced. */
int wrapping_write(const char *place, const char *path, const char *text, const char *mark,
		   mode_t mode, struct error *err);
/* Runs a short command in the image, without devices. 125 if this host cannot. */
int wrapping_status_of(const struct wrapping *wrapping, const struct words *command);
