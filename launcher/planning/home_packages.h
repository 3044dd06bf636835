/* Keeps the packages in the user's home from shadowing those of the image. */
#pragma once

#include "runtime/plan/plan.h"

/* For a job that sees the real home only because its working directory or a bind contains it. */
void plan_without_home_packages(struct plan *plan);
