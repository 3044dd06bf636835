/* berth sign, and the check of a SIF's signature for Apptainer's verify. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

int command_sign(const struct image_request *request, struct store *store, struct error *err);
/* Answers with the number of signatures, and the objects that they cover. */
int command_verify_sif(const struct image_request *request, struct store *store, struct error *err);
/* Fails unless each of the request's keys is a public key that berth can use. */
int command_check_keys(const struct image_request *request, struct store *store, struct error *err);
