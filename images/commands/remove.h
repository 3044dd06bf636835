/* berth image remove and prune. They change only the first library, which is the user's. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_remove(const struct image_request *request, struct store *store, struct error *err);
int command_prune(const struct image_request *request, struct store *store, struct error *err);
