/* A berth run that is written down, for another program to start from any directory and node. */
#pragma once

#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/user.h"

struct wrapping {
	struct context context;
	struct request request;
	struct words options; /* berth's path, "run", and the typed options with absolute paths */
	const char *image;    /* a path; an image from a registry has been pulled */
};

/* The operands are a name, the image, and what follows the image. */
int wrapping_prepare(const struct command_line *line, struct wrapping *wrapping, struct error *err);
/* Fails unless a job would find the program. err->number is ENOENT if only that is wrong. */
int wrapping_check_program(const struct wrapping *wrapping, const char *program, struct error *err);
/* Runs a short command in the image, without devices. Returns 125 if this host cannot. */
int wrapping_status_of(const struct wrapping *wrapping, const struct words *command);

/* Modules and kernels go to these directories unless -o names another. */
const char *wrapping_modules_directory(const struct user *user);
const char *wrapping_kernels_directory(const struct user *user);
/* Writes a file below place, whole or not at all. A file without mark is not berth's, and stays. */
int wrapping_write(const char *place, const char *path, const char *text, const char *mark,
		   mode_t mode, struct error *err);
