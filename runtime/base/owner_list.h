/*
 * Lists the owners of a root's files by path, for a file system that has no user attributes.
 * Unlike the table of owner_table.h, the list stays true in a copy of the root. A file that it
 * does not name is root's. berth-images(7) describes the format.
 */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/memory.h"
#include "runtime/base/owner.h"
#include "runtime/base/tree.h"

struct listed_owner {
	const char *path; /* without its first slash */
	struct owner owner;
	uint64_t file_id; /* see owner_renames.h; it is 0 if unknown */
};

struct owner_list {
	struct LIST_OF(struct listed_owner);
	uint64_t root_id;
};

/* Give it every file of the root, in any order. It keeps those that the list may need. */
void owner_list_add(struct owner_list *list, const char *path, mode_t type, struct owner owner);
/* Call this after the last addition, and before any of the functions below. */
void owner_list_finish(struct owner_list *list);

/* Returns NULL if the path is not listed. */
const struct listed_owner *owner_list_find(const struct owner_list *list, const char *path);
/* Returns whether the path, or anything below it, is listed. */
bool owner_list_reaches(const struct owner_list *list, const char *path);

typedef int listed_visitor(const struct visit *visit, const struct listed_owner *entry,
			   void *context);

/* Visits each listed path that the root has. Failure is in errno. */
int owner_list_walk(const struct owner_list *list, int root, listed_visitor *visitor,
		    void *context);
/* Records each owner with owner_write. A path that the root lacks is skipped. */
int owner_list_apply(const struct owner_list *list, int root, struct error *err);

/* A missing file is an empty list. */
int owner_list_read(int directory, const char *name, struct owner_list *list, struct error *err);
/* Replaces the file in one step, or removes it if the list is empty. Failure is in errno. */
int owner_list_write(int directory, const char *name, const struct owner_list *list);
