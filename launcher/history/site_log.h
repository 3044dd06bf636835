/* Writes the line that each job leaves in syslog, if the config asks for it. */
#pragma once

#include "launcher/planning/planner.h"

void site_log_job(const struct planned_job *job, const struct outcome *outcome);
