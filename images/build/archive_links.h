/*
 * Follows the symbolic links of a tar that ADD unpacks, so that none leads out of the destination.
 */
#pragma once

#include "images/layers/layer.h"
#include "runtime/base/json.h"

/*
 * Returns the entry's path without links in its directory, or NULL with errno set. links is an
 * object, empty at first, in which this notes the links of the entries so far.
 */
const char *archive_links_follow(json_t *links, const struct layer_entry *entry);
