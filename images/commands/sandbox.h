/* Unpacks an image into a directory of the user's, which appears whole or not at all. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_sandbox(const struct image_request *request, struct store *store, struct error *err);
