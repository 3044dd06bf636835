/* Job scripts as people upload them: without #!, or saved on Windows. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

struct script {
	const char *interpreter; /* NULL: the file is no script */
	const char *argument;	 /* the rest of the #! line, or NULL */
	bool kernel_can_start;	 /* given an execute bit */
	bool from_windows;
	bool is_guessed; /* it has no #! */
};

/* Finds out what runs the file at path. */
int script_read(const char *path, struct script *script, struct error *err);
/* Mounts a clean copy over one from Windows, so that the file is untouched and $0 stays true. */
int script_cover(const char *path, struct error *err);
/* Likewise an exact copy that has an execute bit, unless the file has one. */
int script_cover_executable(const char *path, struct error *err);
/* Whichever of the two the file needs. */
int script_mend(const char *path, struct error *err);
