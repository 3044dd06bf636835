/*
 * Removes what earlier jobs have left in scratch. A job that was killed together with its berth
 * may have left the only copy of its results there, so those stay for some days.
 */
#pragma once

#include "runtime/plan/plan.h"

/* In a new scratch directory, for a later sweep. Failure is in errno. */
int scratch_sweep_note_keeping(int scratch, enum keeping keeping);
/* name is an entry of parent, whose path is for messages. home is where the user's jobs have
 * theirs. */
void scratch_sweep_one(int parent, const char *parent_path, const char *name, const char *home);
/* For a scratch directory that the caller holds. Returns the name that it has afterwards. */
const char *scratch_sweep_postpone(int parent, const char *name);
