/* The berth run that the scheduler is to start. */
#pragma once

#include "launcher/submit/submission.h"

/* Fills in command and variables, for the image as it is named by now. */
void queued_command_build(struct submission *submission);

/* The site's name for the GPUs or FPGAs asked for, by "gpu" or "gpu:MODEL"; NULL if it has none. */
const char *queued_device_name(const struct submission *submission, const char *group,
			       const struct device_spec *spec);
const char *queued_device_key(const char *group, const struct device_spec *spec);

#define UNBUFFERED "PYTHONUNBUFFERED"
/* Python buffers what it prints to a file, and loses that at a time limit. The user's own setting
 * stands. */
bool queued_command_unbuffers_python(const struct submission *submission);
