/*
 * The calls that create a file. If the new file is to have an owner other than root, or is a
 * device, the emulator creates it in the caller's place. notification.h says what the functions
 * return.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_openat(const struct call *call);
long emulate_openat2(const struct call *call);
long emulate_mkdirat(const struct call *call);
long emulate_mknodat(const struct call *call);
long emulate_symlinkat(const struct call *call);
