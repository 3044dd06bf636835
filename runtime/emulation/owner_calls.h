/* The calls that show and change a file's owner. notification.h says what the functions return. */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_fstatat(const struct call *call);
long emulate_statx(const struct call *call);
long emulate_fchownat(const struct call *call);
/* Hides the attributes that hold owners, so that cp -a and tar --xattrs do not carry them. */
long emulate_listxattr(const struct call *call);
