/* The file of berth job export: a record that holds its code, and nothing of its user or site. */
#pragma once

#include "launcher/request/context.h"
#include "launcher/request/options.h"
#include "runtime/base/json.h"

int exported_job_write(const json_t *record, bool was_queued, const struct config *config,
		       const char *path, struct error *err);
/* The file is a stranger's data. Returns a record whose options are all a job's own, or NULL. */
json_t *exported_job_read(const char *path, struct error *err);
/* Shows what the command line would run and mount. Fails unless the user agrees. */
int exported_job_confirm(const struct command_line *line, const json_t *record,
			 const struct context *context, bool is_confirmed, struct error *err);
