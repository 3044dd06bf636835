/* Writes the changes of one step as a new part in the step cache. */
#pragma once

#include "images/layers/merge.h"
#include "images/squashfs/packer.h"
#include "images/store/atomic_file.h"
#include "images/store/store.h"

enum { DELTA_LAYERS_MAX = 4 };

struct delta_writer {
	struct merge merge;
	const struct store *store;
	const char *lower_name;
	struct squashfs *lower;
	struct squashfs_reader *reader;
	struct spool *spool;
	struct packed_layer packed[DELTA_LAYERS_MAX]; /* the first stands for the lower image */
};

/* Opens a part of the step cache as an image. Only the source's squashfs, sif and file are set. */
int part_open(const struct store *store, const char *name, struct source *part, struct error *err);
/* Creates a temporary file among the parts. */
int part_create(const struct store *store, struct atomic_file *file, struct error *err);
/* Gives the file its name once it is on the disk, and protects it from eviction. */
int part_commit(const struct store *store, struct atomic_file *file, const char *name,
		struct error *err);

/* Without a lower part, the result is an ordinary SIF. It returns a permanent writer, or NULL. */
struct delta_writer *delta_begin(const struct store *store, const char *lower, struct error *err);
int delta_add(struct delta_writer *self, const struct layer *changes, struct error *err);
/* *name becomes the lower part's if nothing has changed. platform may be NULL. */
int delta_finish(struct delta_writer *self, const char *platform, const char **name,
		 struct error *err);
