/* --save, for berth run and berth shell. */
#pragma once

#include "launcher/run/saving.h"
#include "runtime/job/job.h"

/* Before planning, and once that is done. Without the option, all three do nothing. */
int save_option_prepare(struct planner *planner, struct workspace *workspace, struct error *err);
int save_option_describe(const struct planner *planner, const struct workspace *workspace,
			 struct error *err);
/* Says what has become of the changes. A failure to save makes a status of 0 into 125. */
void save_option_finish(const struct planner *planner, struct workspace *workspace,
			const struct scratch *scratch, struct outcome *outcome);
