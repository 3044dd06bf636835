/* The copies that a build asks for. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan.h"

/*
 * As cp -r does: into the destination if that is a directory, ends in a slash, or has several
 * sources. Its parents are made. flags are those of tree_copy.
 */
int errand_run(const struct errand *errand, int flags, struct error *err);
/* What its source stands for. Fails if that is nothing. */
int errand_sources(const struct errand *errand, struct words *sources, struct error *err);
