/*
 * The calls that read and set a process's ids, by the rules of credentials(7). A call for users and
 * its twin for groups share a function. notification.h says what the functions return.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_getid(const struct call *call);
long emulate_geteid(const struct call *call);
long emulate_getresid(const struct call *call);
long emulate_getgroups(const struct call *call);

long emulate_setid(const struct call *call);
long emulate_setreid(const struct call *call);
long emulate_setresid(const struct call *call);
long emulate_setfsid(const struct call *call);
long emulate_setgroups(const struct call *call);
