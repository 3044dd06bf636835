/* Finds the cluster's scheduler, and the backend for it. */
#pragma once

#include "launcher/submit/submission.h"

/* Chooses the backend by name or, if that is NULL, by the client on PATH. If the named scheduler's
 * client is not on PATH, *client is its bare name. */
int backend_choose(const char *name, const struct backend **backend, const char **client,
		   struct error *err);
