/*
 * One system call that the filter has handed to the emulator, and the ways to answer it. The caller
 * is blocked until then. See seccomp_unotify(2). Failures are reported in errno.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct call {
	int listener;
	uint64_t id;
	pid_t thread;
	int number;
	uint64_t args[6];
	bool emulates_root; /* false if the emulator only makes up for overlayfs */
};

/*
 * A function that emulates a call returns the call's result, a negated errno, or one of these. The
 * first lets the kernel run the call unchanged, and the second says that it has been answered.
 */
#define CALL_CONTINUE LONG_MIN
#define CALL_ANSWERED (LONG_MIN + 1)

/* Returns whether the listener has every operation that is used here, as from Linux 5.9 on. */
bool listener_is_complete(int listener);
/* Makes the emulator run on its caller's CPU, which Linux can do from version 6.6 on. */
void listener_wake_synchronously(int listener);

int call_receive(int listener, struct call *call);
/* This fails if a signal has ended the caller's wait. */
int call_answer(const struct call *call, long result);
/* Gives the caller a copy of the descriptor, and returns the number that it has there. */
int call_add_descriptor(const struct call *call, int fd, bool closes_on_exec);

int call_read(const struct call *call, uint64_t address, void *data, size_t size);
int call_read_path(const struct call *call, uint64_t address, char path[PATH_MAX]);
/* Returns 0 or -EFAULT, which suits as the call's result. */
long call_write(const struct call *call, uint64_t address, const void *data, size_t size);
/* Returns a number from the caller's /proc/PID/status, or -1. The label is like "\nUmask:". */
long call_read_status(const struct call *call, const char *label, int base);
