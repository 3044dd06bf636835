/* The verb provide, with which berth run has an image made ready for a job. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* Prints the image's record as JSON. A failure leaves the cache as it was. */
int command_provide(const struct image_request *request, struct store *store, struct error *err);
