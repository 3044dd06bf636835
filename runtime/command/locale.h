/* Adapts the locale, because Perl and R warn and C++ programs abort if it is not installed. */
#pragma once

#include "runtime/plan/plan.h"

/*
 * Call this inside the new root. It replaces each locale from the host that the image lacks with an
 * installed locale of the same encoding.
 */
void locale_adapt(struct environment *environment);
