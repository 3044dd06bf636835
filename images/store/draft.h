/* A file that appears whole, by one rename, or not at all. Safe on NFS. */
#pragma once

#include <stdbool.h>

#include "images/index/record.h"

struct draft {
	const char *path;
	int fd;
};

/* In the directory that it is meant for. Drafts that dead processes left there are removed. */
int draft_start(const char *directory, struct draft *draft, struct error *err);
/* If durable, it is on the disk before it has the name. */
int draft_publish(struct draft *draft, const char *path, bool durable, struct error *err);
/* Does nothing once it is published. */
void draft_discard(struct draft *draft);
void drafts_sweep(const char *directory);

/* library holds path, or is NULL for the cache, whose records need not be durable. */
int draft_record(const char *library, const char *path, const struct image_record *record,
		 struct error *err);
/* A SIF's first line lets the shell run it. */
void draft_make_executable(const struct draft *draft);
