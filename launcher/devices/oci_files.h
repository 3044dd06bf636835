/* Adds the OCI hooks from CDI files and hooks.d directories to the plan. */
#pragma once

#include "launcher/devices/hooks.h"
#include "runtime/base/json.h"

/* hook has a path, and may have args, env and a timeout. */
int oci_hook_add(const json_t *hook, const char *stage, struct origin origin, struct plan *plan,
		 struct error *err);

/* Adds the hooks whose conditions hold. The plan must have its command and annotations. */
int oci_files_apply(const struct oci_hook_files *files, bool has_binds, struct plan *plan,
		    struct error *err);
