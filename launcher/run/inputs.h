/* A job whose image or datasets were damaged or taken away has failed, whatever its script says. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/datasets/watch.h"
#include "runtime/plan/outcome.h"

/* After the job: completes outcome->input_errors, and turns a status of 0 into 125 if there are
 * any. */
void inputs_check_after_job(const struct image *image, const char *cache,
			    const struct dataset_watch *watch, struct outcome *outcome);
