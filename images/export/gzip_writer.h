/*
 * Compresses on several threads. Each MiB becomes a gzip member of its own, so the bytes do not
 * depend on the number of threads.
 */
#pragma once

#include "images/io/stream.h"

struct gzip_writer;

struct gzip_result {
	const char *plain_digest, *digest;
	uint64_t size;
};

/* Borrows fd. */
struct gzip_writer *gzip_writer_new(int fd);
void gzip_writer_free(struct gzip_writer *self);
DEFINE_CLEANUP(release_gzip_writer, struct gzip_writer, gzip_writer_free)
#define auto_gzip_writer scoped(release_gzip_writer)

/* Both report failure in errno. */
int gzip_writer_add(struct gzip_writer *self, const void *data, size_t size);
int gzip_writer_finish(struct gzip_writer *self, struct gzip_result *result);
