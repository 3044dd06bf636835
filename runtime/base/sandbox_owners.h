/*
 * Keeps the owners of a sandbox on a file system that has no user attributes, such as NFS 3.
 * Between jobs they are in a list, which survives a copy of the sandbox. While jobs write to the
 * sandbox they are in a table, which follows renames and survives a killed job.
 */
#pragma once

#include "runtime/base/owner_list.h"

/* Both are in the sandbox's top directory. */
#define SANDBOX_OWNER_LIST ".berth-owners"
#define SANDBOX_OWNER_TABLE SANDBOX_OWNER_LIST "-table"

/* Returns false if there is no table, or if it is incomplete or was copied from elsewhere. */
bool sandbox_owners_open_table(int sandbox);
/* Call this if there is no table to open. It refuses a sandbox whose table was copied with it. */
int sandbox_owners_read_list(int sandbox, struct owner_list *list, struct error *err);
/* Failure is in errno. */
int sandbox_owners_write_list(int sandbox, struct owner_list *list);
/* Returns the owners that are not in attributes. It closes any open table. */
int sandbox_owners_read(int sandbox, struct owner_list *list, struct error *err);

/* The first job calls this. If the sandbox now has attributes, the owners move there. */
int sandbox_owners_to_table(int sandbox, struct error *err);
/* The last job calls this. After a failure the table stays, so nothing is lost. */
int sandbox_owners_to_list(int sandbox, struct error *err);
