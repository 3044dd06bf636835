/* Runs an Apptainer image's scripts, whose variables an OCI config needs as plain values. */
#pragma once

#include "launcher/request/context.h"
#include "launcher/request/request.h"

/*
 * base has the image and the options. The scripts see neither the user's files nor the user's
 * variables. They start with the given variables, which the result replaces.
 */
int image_variables_read(const struct request *base, const struct context *context,
			 struct words *variables, struct error *err);
