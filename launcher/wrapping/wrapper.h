/* Prepares a berth run for a module or a kernel, which may start in any directory on any node. */
#pragma once

#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/user.h"

struct wrapper {
	struct context context;
	struct request request;
	struct words options; /* berth's path, "run", and the typed options with absolute paths */
	const char *image;    /* a path; an image from a registry has been pulled */
};

/* The operands are a name, the image, and what follows the image. */
int wrapper_prepare(const struct command_line *line, struct wrapper *wrapper, struct error *err);
/* Fails unless a job would find the program. err->number is ENOENT if the program is missing. */
int wrapper_check_program(const struct wrapper *wrapper, const char *program, struct error *err);
/* Runs a short command in the image, without devices. Returns its status, or 125 if this host
 * cannot run it. */
int wrapper_status_of(const struct wrapper *wrapper, const struct words *command);

/* Modules and kernels go to these directories unless -o names another. */
const char *wrapper_modules_directory(const struct user *user);
const char *wrapper_kernels_directory(const struct user *user);
/* Writes a file below place atomically. Fails if an existing file lacks mark, as berth did not
 * write it. */
int wrapper_write(const char *place, const char *path, const char *text, const char *mark,
		  mode_t mode, struct error *err);
