/* berth dataset verify: compares versions with their manifests. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* store is not used, and is not open. */
int command_verify_datasets(const struct image_request *request, struct store *store,
			    struct error *err);
