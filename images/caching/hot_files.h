/*
 * Keeps the files that jobs have read of a mounted image in the node's cache. Each call adds one
 * layer, which it writes as a draft that the next call continues if this one is killed.
 */
#pragma once

#include "images/caching/hot_tree.h"
#include "images/caching/read_log.h"
#include "images/store/copy_store.h"

struct hot_request {
	struct squashfs *image;
	int file;	      /* the image's file, which must keep its identity */
	const char *identity; /* see images/index/copies.h */
	const struct trace *traces;
	size_t trace_count;
	struct room_policy room;
	size_t threads;
	double patience_seconds; /* how long to wait for another process that is doing the same */
};

/* *bytes becomes the size of all the hot files. EBUSY means that the other process goes on. */
int hot_files_add(const struct store *store, const struct hot_request *request, uint64_t *bytes,
		  struct error *err);
