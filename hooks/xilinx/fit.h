/* Whether the job's xclbins fit its cards' shells. */
#pragma once

#include "hooks/shared/cards.h"

/* Of a card's details. */
struct shell {
	const char *board;	 /* u55c; or NULL */
	struct words interfaces; /* UUIDs; none on an old shell */
};

/* Moves the cards that a named xclbin fits to the front, so that they are chosen first. */
void fit_prefer(const json_t *request, struct cards *cards);

/* Fails if a named one fits no card. Sets *any_named. */
int fit_check(const json_t *request, const struct cards *cards, bool *any_named, json_t *answer,
	      struct error *err);
