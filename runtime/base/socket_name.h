/*
 * Names of abstract sockets, as marks that all of a node's users can see. They need no directory,
 * and the kernel removes each with its last descriptor, so a killed process leaves none.
 */
#pragma once

#include "runtime/base/memory.h"

/* Returns the descriptor that holds the name. Failure is in errno. A long name is cut. */
int socket_name_take(const char *name);
/* The same as a lock. Anyone can hold one, so it gives up with -1 after a few seconds. */
int socket_name_lock(const char *name);
/* What follows prefix in each name that is held. Anyone can choose that text. */
struct words socket_names_after(const char *prefix);
