/* Platforms as OCI writes them: linux/amd64, linux/arm/v7. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

const char *platform_of_host(void);
/* Also accepts the spellings that users type: arm64, x86_64, linux/aarch64. */
int platform_parse(const char *text, const char **platform, struct error *err);
/* Returns whether offered satisfies wanted. If wanted names no variant, any variant matches. */
bool platform_matches(const char *wanted, const char *offered);
/* True for the host's platform, for its 32-bit counterpart, and for NULL (not stated). */
bool platform_runs_here(const char *platform);
