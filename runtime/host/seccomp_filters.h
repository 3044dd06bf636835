/* The job's system call filters. seccomp_generator.c writes their definitions at build time. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog seccomp_filter_plain;
/* For --root. It also makes the calls that need a second user or group id appear to succeed. */
extern const struct sock_fprog seccomp_filter_root;
/* For --root on a host with user notification. It hands such calls to runtime/emulation. */
extern const struct sock_fprog seccomp_filter_emulated;
/* The plain filter, but it hands renames and links to runtime/emulation. */
extern const struct sock_fprog seccomp_filter_overlay;
