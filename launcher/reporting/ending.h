/* What berth says when a job has ended. After one that went well, that is nothing. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/job.h"
#include "runtime/lost.h"

void ending_explain(const struct planner *planner, const struct outcome *outcome);
/* kept_in is NULL unless they were copied. */
void ending_name_lost(const struct lost_files *lost, const char *kept_in);
