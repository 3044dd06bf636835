/* The mounts that every job has: /proc, /sys, a new /dev, and a few host files in /etc. */
#pragma once

#include "runtime/plan/plan.h"

/* The plan must have its identity, its namespaces and its step. */
void plan_system_mounts(bool with_terminal, struct plan *plan);
/* Mounts the directories that an MPI launcher shares with its ranks. */
void plan_mpi_directories(const struct words *directories, struct mounts *mounts);
/*
 * Adds an unwritable directory for each top-level directory of the host that the job does not see.
 * Otherwise mkdir -p /scratch/me would succeed in the throw-away root, and results would go there.
 */
void plan_placeholders(struct mounts *mounts);
