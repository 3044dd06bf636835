/*
 * Temporary directories that even SIGKILL cannot leak. The owner holds an flock on each, so
 * one whose lock is free is rubbish, and anyone may sweep it away.
 */
#pragma once

#include <stdbool.h>

struct claim {
	int parent; /* borrowed */
	int fd;	    /* holds the lock */
	char name[32];
};

/* Makes a new directory of mode 0700 in parent. Failure is in errno. */
int claim_directory(int parent, struct claim *claim);
/* The same, but all who give the same key hold the same one. */
int claim_common(int parent, const char *key, struct claim *claim);
/* Holds one that another process holds already. */
int claim_join(int parent, const char *name, struct claim *claim);
/* Removes it with all that it holds. */
void claim_discard(struct claim *claim);

/* Opens and locks name if it is a claim that nobody holds; otherwise -1. */
int claim_take_abandoned(int parent, const char *name);
/* Removes name if it is a claim that nobody holds. */
bool claim_sweep_one(int parent, const char *name);
void claim_sweep(int parent);
