/*
 * Temporary directories that even SIGKILL cannot leak. The owner holds an flock on each directory.
 * A directory whose lock is free is abandoned, and any process may remove it.
 */
#pragma once

#include <stdbool.h>

struct locked_dir {
	int parent; /* borrowed */
	int fd;	    /* holds the lock */
	char name[32];
};

/* Creates a new directory of mode 0700 in parent. Failures are reported in errno. */
int locked_dir_create(int parent, struct locked_dir *locked_dir);
/* Works like locked_dir_create, but all callers with the same key share one directory. */
int locked_dir_create_shared(int parent, const char *key, struct locked_dir *locked_dir);
/* Locks a directory that another process already holds. */
int locked_dir_join(int parent, const char *name, struct locked_dir *locked_dir);
/* Removes the directory and its contents. */
void locked_dir_remove(struct locked_dir *locked_dir);

/* Opens and locks name if it is an abandoned locked directory. Otherwise returns -1. */
int locked_dir_take_abandoned(int parent, const char *name);
/* Removes name if it is an abandoned locked directory. */
bool locked_dir_sweep_one(int parent, const char *name);
void locked_dir_sweep(int parent);
