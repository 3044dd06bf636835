/* Plans the code that a job gets as it was at an earlier time: its script, and a snapshot. */
#pragma once

#include "launcher/request/request.h"
#include "runtime/plan/plan.h"

/* Reads the script that the command starts. Without one path is NULL, and for one that is too long
 * text is. The plan must have its mounts. */
struct frozen_script frozen_script_read(const struct request *request, const struct plan *plan);

/* Mounts the snapshot in place of the working directory. */
void plan_snapshot(const struct pins *pins, const char *workdir, struct plan *plan);
/* The plan must have its command. */
void plan_frozen_script(const struct frozen_script *script, struct plan *plan);
