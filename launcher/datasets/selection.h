/* Selects the datasets that a job gets, and their versions. */
#pragma once

#include "launcher/datasets/site_datasets.h"

/* Selects the datasets that --dataset names. Fails unless each is readable. */
int datasets_select(const struct site_datasets *site, const struct words *words,
		    struct datasets *chosen, struct error *err);
/* Selects all datasets except those whose server does not answer. *complete is set if every server
 * answered. */
struct datasets datasets_select_all(const struct site_datasets *site, bool *complete);
