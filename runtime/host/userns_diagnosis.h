/* Explains why a host refuses a user namespace, or the first steps inside it. */
#pragma once

#include "runtime/base/error.h"

/* Turns errno into an error of the form "STEP: ERROR: CAUSE; FIX". Returns -1. */
int userns_diagnose(struct error *err);
