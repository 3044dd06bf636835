/* Examines the installation, the config, the scheduler and the devices. */
#pragma once

#include "launcher/doctor/findings.h"
#include "launcher/request/context.h"

/* context must have its user. As much of its config and allocation as can be read is filled in. */
void examine_site(struct context *context, struct findings *findings);
void examine_devices(const struct context *context, struct findings *findings);
