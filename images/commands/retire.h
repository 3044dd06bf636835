/* berth dataset retire: hides a version, restores it, or deletes its data. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* store is not used, and is not open. */
int command_retire(const struct image_request *request, struct store *store, struct error *err);
