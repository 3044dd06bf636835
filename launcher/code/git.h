/* Asks git about the code in a working directory. Nothing here changes the user's checkout. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* The tracked files below one directory. That need not be the top of its repository. */
struct code {
	const char *commit;  /* NULL if there is no tracked code, or no commit yet */
	const char *changes; /* a patch against the commit; NULL if git could not make one */
	struct words files;  /* relative paths */
	const char *failure; /* why git could not be asked; or NULL */
};

struct code git_read_code(const char *directory);
/* Returns a text that differs whenever the commit or the changes do, or NULL. */
const char *code_identity(const struct code *code);

bool git_is_in_submodule(const char *directory, const char *file);

/* Writes the files that the commit has below directory to an existing, empty destination. */
int git_extract(const char *directory, const char *commit, const char *destination,
		struct error *err);
/* Returns a patch that creates those files, or NULL. */
const char *git_whole_patch(const char *directory, const char *commit, struct error *err);
/* git refuses a patch that would write outside the destination. */
int git_apply(const char *destination, const char *patch, struct error *err);
