/* Examines user namespaces, overlayfs, FUSE, seccomp and cgroups by using them. */
#pragma once

#include "launcher/doctor/findings.h"
#include "launcher/request/context.h"

/* scratch is the directory in which the overlay is tried. It may be NULL. */
void examine_kernel(const struct context *context, const char *scratch, struct findings *findings);
