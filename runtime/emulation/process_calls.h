/* The other calls that concern a process. notification.h says what the functions return. */
#pragma once

#include "runtime/emulation/notification.h"

/* Applies a program's setuid and setgid bits to the caller's credentials. */
long emulate_execveat(const struct call *call);
/* The filter hands over only SO_PEERCRED, by which PostgreSQL and others know their clients. */
long emulate_getsockopt(const struct call *call);
/*
 * The filter hands over only SIGCHLD. A signal interrupts a call that waits for the emulator, and
 * no program expects EINTR from stat or getuid. Shells and make get SIGCHLD all the time, so its
 * handler is made to restart calls. Other signals are left alone, because programs use them to
 * interrupt a read.
 */
long emulate_sigaction(const struct call *call);
