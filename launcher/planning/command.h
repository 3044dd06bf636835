/* Plans what is run, and mounts a script that lies where the job would not see it. */
#pragma once

#include "images/index/record.h"
#include "launcher/project/project.h"
#include "launcher/request/job_options.h"
#include "launcher/storage/servers.h"

/* The project's command is the user's. Without one, the plan's choices of shell or the image's run.
 */
int plan_command(const struct command_options *asked, const struct project *project,
		 const struct image_record *image, struct servers *servers, struct plan *plan,
		 struct error *err);
