/* A dataset's manifest. It is what sha256sum -c reads, with a line that starts with # for each
 * link. */
#pragma once

#include <stdio.h>

#include "images/layers/layer.h"

struct sum {
	uint8_t bytes[32];
};

struct sum sum_of_bytes(const void *data, size_t size);
/* The same bytes, whose SHA-256 is in *sum once the end has been read. Does not own inner. */
struct stream *stream_summed(struct stream *inner, struct sum *sum);
int sum_of_stream(struct stream *stream, struct sum *sum, struct error *err);

/* A link's sum is that of its text. */
struct sums_line {
	const char *path;
	struct sum sum;
	bool is_link;
};

/* Failure is in errno. */
int sums_write(FILE *file, const struct sums_line *line);
int sums_read(const char *path, void (*take)(void *context, const struct sums_line *),
	      void *context, struct error *err);
