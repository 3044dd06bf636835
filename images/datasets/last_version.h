/* The newest version of a dataset, as the next one is compared with it or adds to it. */
#pragma once

#include "images/datasets/intake.h"
#include "images/datasets/ledger.h"
#include "images/index/catalog.h"

/* Its manifest. The caller frees the ledger. */
int last_version_read(const struct dataset_version *version, struct ledger *recorded,
		      struct error *err);
/* Hands on all of its entries. */
int last_version_intake(const struct dataset_version *version, const struct receiver *receiver,
			struct error *err);

/* Fails if more than half of its files are in next neither by name nor by contents. */
int last_version_check_kept(const struct dataset_version *version, const struct ledger *next,
			    struct error *err);
/* The same, where only the number of the next version's files is known yet. */
int last_version_check_count(const struct dataset_version *version, uint64_t files,
			     struct error *err);
