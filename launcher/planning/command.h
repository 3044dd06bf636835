/* Plans what is run, and mounts a script that lies where the job would not see it. */
#pragma once

#include "images/index/record.h"
#include "launcher/project/project.h"
#include "launcher/request/job_options.h"
#include "launcher/storage/servers.h"

/* Uses project->command, which the user typed. If it is empty, uses the shells in plan->choices, or
 * else the image's command. */
int plan_command(const struct command_options *asked, const struct project *project,
		 const struct image_record *image, struct servers *servers, struct plan *plan,
		 struct error *err);
