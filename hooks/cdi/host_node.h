/* Which of the host's device nodes an item of a CDI file's deviceNodes means. */
#pragma once

#include "runtime/base/json.h"

/* Its hostPath, else its path, else the node that has its type and numbers. NULL without a path. */
const char *host_node_of(const json_t *item);
