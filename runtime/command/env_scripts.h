/* The environment of an Apptainer image whose scripts only a shell can read. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/* Inside the new root: runs them if asked, then any late_script, without privileges; and adds what
 * is exported. */
int env_scripts_run(bool with_images, const char *late_script, struct environment *environment,
		    struct error *err);
