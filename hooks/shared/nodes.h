/* Device nodes and their attributes in sysfs, on the host. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

/* Returns NULL if the user may open the node, or else the reason and a remedy. Opens nothing. */
const char *node_problem(const char *path);
/* A node is granted unless it is absent, as in a pod, or denied by a device cgroup. */
bool node_is_granted(const char *path);

/* Returns a small file's trimmed text, or NULL if the file is missing or empty. */
const char *attribute(const char *directory, const char *name);
/* Returns the matches of a glob in strverscmp() order, so that 10 follows 9. */
struct words paths_matching(const char *pattern);
