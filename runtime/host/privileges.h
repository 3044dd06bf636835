/* The job gives up its capabilities, every way to gain new ones, and a few system calls. */
#pragma once

#include "runtime/base/error.h"
#include <stdbool.h>

/*
 * With as_root, the process keeps the capabilities over files, and the calls that need a second
 * user or group id appear to succeed.
 */
int privileges_drop(bool as_root, struct error *err);
/*
 * Works like privileges_drop, but renames and links wait for an answer through the returned
 * descriptor. With as_root, so do the calls that need a second id, or show their effect.
 */
int privileges_drop_with_listener(bool as_root, struct error *err);
/* Keeps the job's capabilities, and the one that is needed to examine the job's processes. */
int privileges_drop_for_emulator(bool as_root, struct error *err);
/* Sets whether this thread of the emulator ignores the modes of files. Returns whether it did. */
bool privileges_override_modes(bool overrides);
/* Loads a filter that allows every call, and returns its listener, or -1 if it cannot have one. */
int privileges_try_listener(void);
/* Lets the programs that we start inherit our capabilities. Call it before privileges_drop. */
int privileges_pass_on(struct error *err);
