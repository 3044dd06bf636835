/* Builds the berth run command that the scheduler will start. */
#pragma once

#include "launcher/submit/submission.h"

/* Fills in the submission's command and variables, using its current image. */
void queued_command_build(struct submission *submission);

/* Returns the site's name for the devices, by the key "gpu" or "gpu:MODEL"; or NULL. */
const char *queued_device_name(const struct submission *submission, const char *device_class,
			       const struct device_spec *spec);
const char *queued_device_key(const char *device_class, const struct device_spec *spec);

#define UNBUFFERED "PYTHONUNBUFFERED"
/* Python buffers what it prints to a file, and loses that at a time limit. So berth sets
 * PYTHONUNBUFFERED, unless the user has decided about it. */
bool queued_command_unbuffers_python(const struct submission *submission);
