/*
 * Reads and writes a dataset's manifest. The format is that of sha256sum -c, plus a line that
 * starts with # for each symbolic link.
 */
#pragma once

#include <stdio.h>

#include "images/layers/layer.h"

struct sum {
	uint8_t bytes[32];
};

struct sum sum_of_bytes(const void *data, size_t size);
/* Passes inner through, and stores its SHA-256 in *sum at the end. Does not own inner. */
struct stream *stream_summed(struct stream *inner, struct sum *sum);
int sum_of_stream(struct stream *stream, struct sum *sum, struct error *err);

/* The sum of a symbolic link is the sum of its target text. */
struct sums_line {
	const char *path;
	struct sum sum;
	bool is_link;
};

/* Failure is in errno. */
int sums_write(FILE *file, const struct sums_line *line);
int sums_read(const char *path, void (*take)(void *context, const struct sums_line *),
	      void *context, struct error *err);
