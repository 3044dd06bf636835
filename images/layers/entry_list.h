/*
 * Keeps a layer's entries in a file, so that they take no memory until they are merged. The file
 * never leaves the node, so its format need not be portable.
 */
#pragma once

#include "images/layers/layer.h"

struct entry_list {
	FILE *file;
	uint32_t entries, files;
	uint64_t bytes;
};

/* Takes ownership of fd. */
int entry_list_start(struct entry_list *list, int fd, struct error *err);
/*
 * Checks the entry against the limits and gives a file its number. Call this before storing the
 * file's contents.
 */
int entry_list_admit(struct entry_list *list, struct layer_entry *entry, struct error *err);
int entry_list_add(struct entry_list *list, const struct layer_entry *entry, struct error *err);
/* Writes the end marker, without which the list counts as damaged. */
int entry_list_finish(struct entry_list *list, struct error *err);
void entry_list_close(struct entry_list *list);

/* Reads the list from the start of fd, which stays open. The sink gets no file contents. */
int entry_list_read(int fd, struct entry_sink *sink, struct error *err);
