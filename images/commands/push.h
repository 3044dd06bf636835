/* berth push to oras://: uploads a SIF as an artifact, as Apptainer does. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_push(const struct image_request *request, struct store *store, struct error *err);
