/* Runs the copy operations of a build. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Works like cp -r. It copies into the destination if that is a directory, ends in a slash, or has
 * several sources. Missing parents are created. flags are those of tree_copy.
 */
int copy_op_run(const struct copy_op *copy_op, int flags, struct error *err);
/* Expands the operation's source to a list of paths. Fails if a pattern matches nothing. */
int copy_op_sources(const struct copy_op *copy_op, struct words *sources, struct error *err);
