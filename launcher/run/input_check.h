/* Fails a job whose image or datasets were damaged or removed while it ran. */
#pragma once

#include "launcher/datasets/watch.h"
#include "launcher/planning/planner.h"
#include "runtime/plan/outcome.h"

/* Completes outcome->input_errors after the job. If there are any, a status of 0 becomes 125. */
void input_check_after_job(const struct planned_job *job, const struct dataset_watch *watch,
			   struct outcome *outcome);
