/* Checks whether the job's xclbins fit the shells of its cards. */
#pragma once

#include "hooks/shared/cards.h"

/* What card->details points to. */
struct shell {
	const char *board;	 /* such as u55c, or NULL */
	struct words interfaces; /* UUIDs; none on an old shell */
};

/* Moves the cards that a named xclbin fits to the front, and marks the others unsuitable. */
void fit_prefer(const json_t *request, struct cards *cards);

/* Implements the verb needs. It goes by the platform's name, because this node may have no card. */
int fit_needs(const json_t *request, json_t *answer, struct error *err);
/* Returns the emulation mode that the first named xclbin was built for, or NULL. */
const char *fit_emulation(const json_t *request);

/* Fails if an xclbin that the job names fits no card. Sets *any_named if the job names any. */
int fit_check(const json_t *request, const struct cards *cards, bool *any_named, json_t *answer,
	      struct error *err);
