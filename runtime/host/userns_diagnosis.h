/* Why a host refuses a user namespace, or the first steps in one. */
#pragma once

#include "runtime/base/error.h"

/* From errno: "STEP: ERROR: CAUSE; FIX". Returns -1. */
int userns_diagnose(struct error *err);
