/* With a locale that is not installed, Perl and R warn and C++ aborts. Runs inside the new root. */
#pragma once

#include "runtime/plan/plan.h"

/* Replaces each locale of the host's that the image lacks by one that it has, in the same encoding.
 */
void locale_adapt(struct environment *environment);
