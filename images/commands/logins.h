/* berth login and berth logout. The request's one image is the registry. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_log_in(const struct image_request *request, struct store *store, struct error *err);
int command_log_out(const struct image_request *request, struct store *store, struct error *err);
