/* Lets the image's own mpirun work inside a scheduler's job. */
#pragma once

#include "launcher/schedulers/allocation.h"

/*
 * That mpirun finds the scheduler's variables, and would start its ranks through an srun that the
 * image lacks. These defaults make it start them itself, on this node.
 */
void plan_inner_mpirun(const struct allocation *allocation, struct plan *plan);
