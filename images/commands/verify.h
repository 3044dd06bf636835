/* berth image verify: compares images with their checksums. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_verify(const struct image_request *request, struct store *store, struct error *err);
