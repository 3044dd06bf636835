/* Lists the host paths that a run depends on, without accessing any of them. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/request.h"

/* The config adds paths, so call this again once it has been read. */
struct words needed_paths(const struct request *request, const struct config *config);
