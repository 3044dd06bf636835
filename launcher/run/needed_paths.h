/* The places on the host that a run cannot do without. Listing them looks at none. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/request.h"

/* As far as they are known: ask again once the config is read. */
struct words needed_paths(const struct request *request, const struct config *config);
