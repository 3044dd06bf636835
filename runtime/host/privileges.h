/* The job gives up its capabilities, every way to gain new ones, and a few system calls. */
#pragma once

#include "runtime/base/error.h"
#include <stdbool.h>

/*
 * With as_root, the process keeps the capabilities over files, and the calls that need a second
 * user or group id appear to succeed.
 */
int privileges_drop(bool as_root, struct error *err);
/* Lets the programs that we start inherit our capabilities. Call it before privileges_drop. */
int privileges_pass_on(struct error *err);
