/* Finds the host's device node for an item of a CDI file's deviceNodes. */
#pragma once

#include "runtime/base/json.h"

/*
 * Returns the item's hostPath, else its path, or if that is missing on the host the node with the
 * item's type and numbers. Returns NULL if the item has no path.
 */
const char *host_node_of(const json_t *item);
