/* Examines the storage of the cache, the scratch, the libraries and the datasets. */
#pragma once

#include "launcher/doctor/findings.h"
#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "launcher/request/user.h"

/* Returns false if the home does not answer. It holds the config, so nothing else can be
 * examined. */
bool examine_home(const struct user *user, struct findings *findings);
/* Returns the directory for the jobs' scratch, or NULL if there is none. */
const char *examine_storage(const struct context *context, struct findings *findings);
void examine_datasets(const struct config *config, struct findings *findings);
