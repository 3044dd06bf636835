/* What a job wrote where it will not last: berth names it, or keeps it. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/lost.h"

/* After a shell it waits a moment for a key that keeps them. Failing to keep them fails the job. */
void lost_files_settle(const struct planner *planner, struct scratch *scratch,
		       struct lost_files *lost, struct outcome *outcome);
