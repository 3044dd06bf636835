/* The three ways in which a source becomes a version's data. Each leaves all below data read-only.
 */
#pragma once

#include "images/datasets/census.h"

#define DRAFT_JOURNAL "journal"

/*
 * Into data, which may hold an interrupted copy; draft has the journal of that. A file that is the
 * same in previous, which may be -1, becomes a hard link.
 */
int dataset_copy(struct census *census, int draft, int data, int previous, struct error *err);
/* As one squashfs in data. */
int dataset_pack(struct census *census, int draft, int data, struct error *err);
/* The source itself is the data. It is only read; that fails unless it can be sealed. */
int dataset_adopt(struct census *census, struct error *err);

/* Readable by all and writable by none. */
static inline mode_t sealed_mode(bool searchable_or_executable)
{
	return searchable_or_executable ? 0555 : 0444;
}

int dataset_seal(int data, struct error *err);
