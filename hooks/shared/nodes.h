/* Device nodes and their attributes in sysfs, on the host. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

/* NULL if the user may open it, and else why not and what to do. It opens nothing. */
const char *node_problem(const char *path);
/* Whether it is there for this job: neither absent, as in a pod, nor denied by a device cgroup. */
bool node_is_granted(const char *path);

/* A small file's text, trimmed; NULL if it is missing or empty. */
const char *attribute(const char *directory, const char *name);
/* In the order of strverscmp, so that 10 follows 9. */
struct words paths_matching(const char *pattern);
