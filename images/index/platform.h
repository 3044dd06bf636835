/* Platforms as OCI writes them: linux/amd64, linux/arm/v7. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

const char *platform_of_host(void);
/* Also takes what users type: arm64, x86_64, linux/aarch64. */
int platform_parse(const char *text, const char **platform, struct error *err);
/* Whether offered is what wanted asks for. A variant that wanted leaves out is no matter. */
bool platform_matches(const char *wanted, const char *offered);
/* Counts a platform that is not stated (NULL), and this host's 32-bit one. */
bool platform_runs_here(const char *platform);
