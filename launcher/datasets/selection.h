/* Selects the datasets that a job gets, and their versions. */
#pragma once

#include "launcher/datasets/site_datasets.h"

/* Sets the versions in a list of NAME=VERSION. A retired version still serves the jobs that have
 * pinned it, and a deleted one gets FORM_RETIRED. */
void datasets_apply_pins(struct site_datasets *site, const struct words *pinned);
/* Selects the datasets that --dataset names. Fails unless each is readable. */
int datasets_select(const struct site_datasets *site, const struct words *words,
		    struct datasets *chosen, struct error *err);
/* Selects all datasets except those whose server does not answer. *complete is set if every server
 * answered. */
struct datasets datasets_select_all(const struct site_datasets *site, bool *complete);
