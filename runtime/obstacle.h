/* Why a host refuses a user namespace, or the first steps in one. */
#pragma once

#include "runtime/base/error.h"

/* From errno: "STEP: ERROR: CAUSE; FIX". Returns -1. */
int obstacle_explain(struct error *err);
