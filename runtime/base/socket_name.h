/*
 * Uses the names of abstract sockets as markers that all of a node's users can see. They need no
 * directory, and the kernel removes a name with its last descriptor, so a killed process leaves no
 * marker behind.
 */
#pragma once

#include "runtime/base/memory.h"

/* Returns the descriptor that holds the name, or -1 with errno. A long name is truncated. */
int socket_name_take(const char *name);
/*
 * Waits for the name as for a lock. Any user can hold it, so this returns -1 after a few seconds.
 */
int socket_name_lock(const char *name);
/* Returns the rest of each held name that starts with prefix. That text is untrusted. */
struct words socket_names_after(const char *prefix);
