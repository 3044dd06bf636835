/*
 * Temporary directories that even SIGKILL cannot leak. The owner holds an flock on each, so
 * one whose lock is free is rubbish, and anyone may sweep it away.
 */
#pragma once

#include <stdbool.h>

struct locked_dir {
	int parent; /* borrowed */
	int fd;	    /* holds the lock */
	char name[32];
};

/* Makes a new directory of mode 0700 in parent. Failure is in errno. */
int locked_dir_create(int parent, struct locked_dir *locked_dir);
/* The same, but all who give the same key hold the same one. */
int locked_dir_create_shared(int parent, const char *key, struct locked_dir *locked_dir);
/* Holds one that another process holds already. */
int locked_dir_join(int parent, const char *name, struct locked_dir *locked_dir);
/* Removes it with all that it holds. */
void locked_dir_remove(struct locked_dir *locked_dir);

/* Opens and locks name if it is a claim that nobody holds; otherwise -1. */
int locked_dir_take_abandoned(int parent, const char *name);
/* Removes name if it is a claim that nobody holds. */
bool locked_dir_sweep_one(int parent, const char *name);
void locked_dir_sweep(int parent);
