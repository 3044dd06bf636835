/* Entries in a file, so that they cost no memory until they are merged. Private to a node. */
#pragma once

#include "images/layers/layer.h"

struct entry_list {
	FILE *file;
	uint32_t entries, files;
	uint64_t bytes;
};

/* Takes fd over. */
int entry_list_start(struct entry_list *list, int fd, struct error *err);
/* Before a file's contents are stored: holds the entry to the limits, and numbers a file. */
int entry_list_admit(struct entry_list *list, struct layer_entry *entry, struct error *err);
int entry_list_add(struct entry_list *list, const struct layer_entry *entry, struct error *err);
/* Marks it whole. */
int entry_list_finish(struct entry_list *list, struct error *err);
void entry_list_close(struct entry_list *list);

/* From the start of fd, which stays open. The sink gets no contents. */
int entry_list_read(int fd, struct entry_sink *sink, struct error *err);
