/* Chooses the function that emulates a call. seccomp_generator.c lists the calls that come here. */
#pragma once

#include "runtime/emulation/notification.h"

/* Emulates the call and answers it. */
void dispatch(const struct call *call);
