/* Reads lists of packages, and makes the files that they name visible to the installing step. */
#pragma once

#include "launcher/recipes/recipe.h"

#define PACKAGE_LIST_MAX MIB
/* The named files appear below this directory, at their paths in the context. */
#define PACKAGE_FILES "/run/packages/files"

struct package_files {
	const char *directory; /* the context, as the user wrote it */
	int context;	       /* -1 if only mistakes are looked for; then nothing more is opened */
	struct words relative; /* the named paths in the context; "" is all of it */
	struct words absolute; /* the named paths that start with a slash */
	size_t size;	       /* of the lists that have been read */
};

/* Reads a list that the user named. It may be in UTF-16. */
int package_list_read(const char *path, const char **text, struct error *err);
/* Returns the name, for messages, of a path in the context. */
const char *package_files_name(const struct package_files *files, const char *relative);
/* Reads a list in the context, whose links cannot lead out of it. */
int package_files_read(struct package_files *files, const char *relative, const char **text,
		       struct error *err);
/* Gives a path in the context. written starts at directory, which is in the context too. */
int package_files_locate(const struct package_files *files, const char *directory,
			 const char *written, const char **relative, struct error *err);
bool package_files_have(const struct package_files *files, const char *directory,
			const char *written);
/* Notes a file or a directory that a list names, and gives its path in the step. */
int package_files_add(struct package_files *files, const char *directory, const char *written,
		      const char **in_step, struct error *err);
/* Adds a bind for each named path. Returns the absolute paths that the image has to provide. */
struct words package_files_bind(const struct package_files *files, struct build_step *step);
