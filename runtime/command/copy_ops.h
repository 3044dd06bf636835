/* The copies that a build asks for. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * As cp -r does: into the destination if that is a directory, ends in a slash, or has several
 * sources. Its parents are made. flags are those of tree_copy.
 */
int copy_op_run(const struct copy_op *copy_op, int flags, struct error *err);
/* What its source stands for. Fails if that is nothing. */
int copy_op_sources(const struct copy_op *copy_op, struct words *sources, struct error *err);
