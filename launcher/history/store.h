/*
 * The history's directory. Each record is a file that appears whole, and has one writer, so no lock
 * is needed. Beside the records, a job may have side files, whose names start with its key.
 */
#pragma once

#include "launcher/history/entry.h"
#include "runtime/base/exact_json.h"

/* A file takes at least this much of a quota. */
#define BLOCK_KIBIBYTES 4U

/* Creates the directory if need be, and makes sure that only the user can enter it. */
int history_create(const char *history, struct error *err);
/* Parts are left out of a record that is too large. This sets the entry's file and size. */
int history_write(const char *history, struct history_entry *entry, json_t *record,
		  struct error *err);
/* Returns NULL if the record is damaged. */
json_t *history_read(const char *history, const char *file, struct error *err);

const char *history_side_file(const char *key, const char *purpose);
int history_write_side_file(const char *history, const char *file, json_t *contents,
			    struct error *err);

struct history_listing {
	struct history_entries entries; /* sorted by key, task and time */
	struct words side_files;
	struct words foreign; /* records of another version, or with a damaged name */
	const char *stamp;    /* of the directory */
};

/* A missing directory is an empty history. */
int history_list(const char *history, struct history_listing *listing, struct error *err);
bool history_has_changed(const char *history, const struct history_listing *listing);
