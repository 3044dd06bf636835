/*
 * Signatures inside a SIF, in Apptainer's format. Each one covers the header and one group of
 * objects, and is itself an object that is in no group.
 */
#pragma once

#include "images/sif/table.h"
#include "images/signing/keys.h"

/*
 * Succeeds if one key has signed every group as it now is, and returns that key. Other signatures
 * are ignored. This reads the whole file.
 */
const struct key *sif_verify(int fd, const struct sif_table *table, const struct keys *keys,
			     struct error *err);

/*
 * Appends a signature for each group that lacks a valid one by this key, and returns their number.
 * The key's signatures that no longer hold are removed. If that fails, the file is as it was.
 */
int sif_sign(int fd, const struct sif_table *table, const struct key *key, struct error *err);
