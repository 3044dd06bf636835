/* Finds out which files the job has open, since overlayfs cannot give all of those a new name. */
#pragma once

#include "runtime/emulation/lookup.h"

/* A link in /proc to a file that a process holds, such as /proc/PID/fd/3 or /proc/PID/cwd. */
struct open_file {
	int directory;
	const char *link;
};

typedef bool open_file_test(struct open_file open, const struct file *file);

/* Returns whether the test holds for any descriptor of the process. */
bool open_files_any(pid_t pid, open_file_test *test, const struct file *file);

/*
 * overlayfs keeps locks with a lower file's first name, and not with the links that are made to it.
 * So the emulator must not replace that name with a link while the file is open. Call these only
 * for a regular file. The first is quick, but also counts a running program.
 */
bool file_is_open_elsewhere(int directory, const char *name);
bool file_has_descriptor(const struct file *file);

/* Returns whether a process of the job is in the directory or one below it, or has one open. */
bool directory_is_in_use(const struct file *directory);
