/* The verbs with which berth build has the files of its steps read and stored. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* These print the parts of their result. */
int command_step_base(const struct image_request *request, struct store *store, struct error *err);
int command_step_copy(const struct image_request *request, struct store *store, struct error *err);
int command_step_commit(const struct image_request *request, struct store *store,
			struct error *err);
/* Prints the digest of what a bind would show, and writes that into the output if there is one. */
int command_step_bind(const struct image_request *request, struct store *store, struct error *err);
