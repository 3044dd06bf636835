/* The environment of an Apptainer image whose scripts only a shell can read. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan.h"

/* Inside the new root: runs them without privileges, and adds what they export. */
int env_scripts_run(struct environment *environment, struct error *err);
