/*
 * The three ways in which a source becomes a version's data. Each leaves all below data read-only.
 */
#pragma once

#include "images/datasets/census.h"

#define DRAFT_JOURNAL "journal"

/*
 * Copies the source into data, which may hold an interrupted copy whose journal is in staging. A
 * file that is the same in the directory previous, which may be -1, becomes a hard link.
 */
int dataset_copy(struct census *census, int draft, int data, int previous, struct error *err);
/* Writes the source as one squashfs into data. */
int dataset_pack(struct census *census, int draft, int data, struct error *err);
/* Builds the manifest and changes nothing. Fails unless the user can make every file read-only. */
int dataset_adopt(struct census *census, struct error *err);

/* Returns a mode that everyone can read and nobody can write. */
static inline mode_t sealed_mode(bool searchable_or_executable)
{
	return searchable_or_executable ? 0555 : 0444;
}

int dataset_seal(int data, struct error *err);
