/* Prints what berth job show says of one job. */
#pragma once

#include "launcher/tracking/job_choice.h"

/* Prints what can be known, and then fails if one of the job's records is damaged. */
int job_details_print(const struct chosen_job *chosen, bool json, struct error *err);
