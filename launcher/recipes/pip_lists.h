/*
 * Copies pip's requirements files into a step, and finds the files that they name. pip itself reads
 * the copies, which keep the line numbers and lose the comments.
 */
#pragma once

#include "launcher/recipes/package_files.h"

struct pip_lists {
	struct package_files files;
	struct inline_files copies; /* the first is the list that pip is given */
	struct words paths;	    /* in the context, of each copy */
};

/* path is the place of the text in the context. An error starts with the file and the line. */
int pip_lists_read(struct pip_lists *lists, const char *path, const char *text, struct error *err);
