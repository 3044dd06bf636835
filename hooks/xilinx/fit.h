/* Whether the job's xclbins fit its cards' shells. */
#pragma once

#include "hooks/shared/cards.h"

/* Of a card's details. */
struct shell {
	const char *board;	 /* u55c; or NULL */
	struct words interfaces; /* UUIDs; none on an old shell */
};

/* Moves the cards that a named xclbin fits to the front, and marks the others unsuitable. */
void fit_prefer(const json_t *request, struct cards *cards);

/* The verb needs. It goes by the platform's name, as there may be no card here to compare with. */
int fit_needs(const json_t *request, json_t *answer, struct error *err);
/* The emulation that the first named xclbin was built for, or NULL. */
const char *fit_emulation(const json_t *request);

/* Fails if a named one fits no card. Sets *any_named. */
int fit_check(const json_t *request, const struct cards *cards, bool *any_named, json_t *answer,
	      struct error *err);
