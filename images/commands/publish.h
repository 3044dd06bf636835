/* berth dataset publish: fills a staging directory, which becomes a version by one rename. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* store is not used, and is not open. */
int command_publish(const struct image_request *request, struct store *store, struct error *err);
