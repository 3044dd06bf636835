/* berth-image's verbs. A failure leaves the cache and the library as they were. */
#pragma once

#include "images/index/lookup.h"
#include "images/store/cache.h"

/* Makes the request's image ready for a job. Afterwards lookup_image() finds it by the record. */
int image_provide(const struct image_request *request, struct store *store,
		  const struct image_name *name, struct image_record *record, struct error *err);

int command_pull(const struct image_request *request, struct store *store, struct error *err);
int command_push(const struct image_request *request, struct store *store, struct error *err);
/* request->images holds a workspace and then its base image. */
int command_save(const struct image_request *request, struct store *store, struct error *err);
int command_list(const struct image_request *request, struct store *store, struct error *err);
int command_inspect(const struct image_request *request, struct store *store, struct error *err);
int command_verify(const struct image_request *request, struct store *store, struct error *err);
int command_remove(const struct image_request *request, struct store *store, struct error *err);
int command_prune(const struct image_request *request, struct store *store, struct error *err);

/* Those of berth dataset, which use no store. */
int command_publish(const struct image_request *request, struct store *store, struct error *err);
int command_retire(const struct image_request *request, struct store *store, struct error *err);
int command_verify_datasets(const struct image_request *request, struct store *store,
			    struct error *err);
