/* Which datasets a job gets, and at which versions. */
#pragma once

#include "launcher/datasets/site_datasets.h"

/* For the words of --dataset. Each has to be readable. */
int datasets_select(const struct site_datasets *site, const struct words *words,
		    struct datasets *chosen, struct error *err);
/* All that are on offer, but for those whose server does not answer; *complete says if none is left
 * out for that. */
struct datasets datasets_select_all(const struct site_datasets *site, bool *complete);
