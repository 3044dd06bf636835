/*
 * The calls that create a file. If the new file is to have an owner other than root, or is a
 * device, the emulator creates it in the caller's place. notification.h says what the functions
 * return.
 */
#pragma once

#include "runtime/base/new_calls.h"
#include "runtime/emulation/notification.h"

/* The call is openat or openat2. */
long open_with_owner(const struct call *call, const struct how_to_open *how);
long emulate_mkdirat(const struct call *call);
long emulate_mknodat(const struct call *call);
long emulate_symlinkat(const struct call *call);
