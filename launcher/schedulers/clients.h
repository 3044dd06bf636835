/* The commands of each scheduler that a job may have the berth outside run. */
#pragma once

#include "runtime/base/words.h"

/*
 * Returns the names to offer in a job of this scheduler. srun, salloc and pbsdsh are not among
 * them, because the program that they start would silently run outside the image.
 */
struct words scheduler_clients(const char *scheduler);
/* Returns the path of a command on this node, or NULL. */
const char *scheduler_client_find(const char *name);
