/* Finds and runs the programs of e2fsprogs, which berth needs only for overlay files. */
#pragma once

#include "runtime/base/spawn.h"

/* Searches PATH and the sbin directories. Returns NULL on failure. */
const char *e2fsprogs_find(const char *name, struct error *err);
/*
 * Runs the program that argv names, in the C locale and with the caller's blocked signals. Its
 * status is left for the caller to judge, and its standard error is part of the answer.
 */
int e2fsprogs_run(struct words argv, struct spawned *child, struct error *err);
/* Returns the environment for these programs. */
const char *const *e2fsprogs_environment(void);
/* Returns a path by which another process can open this one's descriptor. */
const char *e2fsprogs_path(int fd);
