/* Handles job scripts as people upload them: without #!, or saved on Windows. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

struct script {
	const char *interpreter; /* NULL: the file is not a script */
	const char *argument;	 /* the rest of the #! line, or NULL */
	bool kernel_can_start;	 /* execve can run the script if it has an execute bit */
	bool from_windows;
	bool is_guessed; /* the script has no #! line */
};

/* Finds out which interpreter runs the file at path. */
int script_read(const char *path, struct script *script, struct error *err);
/* Mounts a converted copy over a script from Windows, so the file and $0 stay unchanged. */
int script_mount_converted(const char *path, struct error *err);
/* Mounts the text over the file, converted and with an execute bit. */
int script_mount_frozen(const struct script_cover *cover, struct error *err);
/* Mounts an exact copy with an execute bit over the file, unless the file is executable. */
int script_mount_executable(const char *path, struct error *err);
/* Calls whichever of the two functions above the file needs. */
int script_repair(const char *path, struct error *err);
