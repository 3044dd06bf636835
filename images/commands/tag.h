/* berth image tag: gives an image a further name in the first library, without copying it. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_tag(const struct image_request *request, struct store *store, struct error *err);
