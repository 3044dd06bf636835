/*
 * Refuses an open that would lose a file or show a moved directory as empty, and gives a new
 * file its owner. notification.h says what the functions return.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_openat(const struct call *call);
long emulate_openat2(const struct call *call);
