/* Makes a new SIF from a base image and a workspace, for --save and berth build. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* request->images holds a workspace and then its base image. */
int command_save(const struct image_request *request, struct store *store, struct error *err);
