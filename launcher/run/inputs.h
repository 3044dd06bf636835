/* A job whose image or datasets were damaged or taken away has failed, whatever its script says. */
#pragma once

#include "launcher/datasets/watch.h"
#include "launcher/planning/planner.h"

/* After the job: completes outcome->input_errors, and turns a status of 0 into 125 if there are
 * any. */
void inputs_settle(const struct planner *planner, const struct dataset_watch *watch,
		   struct outcome *outcome);
