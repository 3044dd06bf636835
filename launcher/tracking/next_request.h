/* Suggests what to ask the scheduler for next time, from what a job's tasks have used. */
#pragma once

#include "launcher/tracking/job_choice.h"

struct next_request {
	struct words options, reasons;
};

struct next_request next_request_for(const struct chosen_job *chosen);
