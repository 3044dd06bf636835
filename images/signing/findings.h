/* What a search for a valid signature has met, so that a refusal can name the nearest miss. */
#pragma once

#include "images/signing/keys.h"

/* A later one says more, and so replaces an earlier one. */
enum finding {
	FOUND_NOTHING,
	FOUND_UNREADABLE,
	FOUND_PGP,
	FOUND_KEYLESS,
	FOUND_OTHER_KEY,
	FOUND_OTHER_IMAGE,
	FOUND_ADDITION,
	FOUND_CHANGE,
};

static inline void finding_note(enum finding *best, enum finding found)
{
	*best = found > *best ? found : *best;
}

/* Sets the error, and returns -1. */
int finding_refuse(enum finding finding, const struct keys *keys, struct error *err);
