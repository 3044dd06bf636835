/*
 * The calls that read and set the capabilities that a process seems to have. Its real ones never
 * change. notification.h says what the functions return.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_capget(const struct call *call);
long emulate_capset(const struct call *call);
/* The filter hands over only PR_SET_KEEPCAPS. */
long emulate_prctl(const struct call *call);
