/*
 * berth image export, and berth push to docker://. If only a shell can tell the image's variables,
 * both answer with needs_variables set, and berth asks again with request->variables.
 */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_export(const struct image_request *request, struct store *store, struct error *err);
int command_push_oci(const struct image_request *request, struct store *store, struct error *err);
