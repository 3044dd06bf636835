/* berth image list and inspect: describe stored images. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_list(const struct image_request *request, struct store *store, struct error *err);
int command_inspect(const struct image_request *request, struct store *store, struct error *err);
