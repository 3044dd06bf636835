/*
 * Removes the scratch directories of earlier jobs. A job that was killed together with its
 * supervisor may have left the only copy of its results there, so such a directory stays for some
 * days.
 */
#pragma once

#include "runtime/plan/plan.h"

/* Records in a new scratch directory which files a later sweep keeps. Failure is in errno. */
int scratch_sweep_note_keeping(int scratch, enum keeping keeping);
/*
 * Sweeps the entry name of parent. parent_path is used in messages, and home is the path of the
 * home inside the user's jobs.
 */
void scratch_sweep_one(int parent, const char *parent_path, const char *name, const char *home);
/* Preserves a scratch directory that the caller has locked. Returns the directory's new name. */
const char *scratch_sweep_postpone(int parent, const char *name);
