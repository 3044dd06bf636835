/*
 * Remembers that a key has signed something, so that berth can start a job without libcrypto and
 * without the network. The subject is the digest of a manifest or of a whole file, or the result of
 * verdict_subject_of_file(). Refusals are not remembered.
 */
#pragma once

#include "images/index/request.h"
#include "runtime/base/file.h"

/* This directory is in the cache and in a library. */
#define VERDICTS "verdicts"

int key_file_read(const char *path, char **text, struct error *err);

/* The subject changes when the file does, and is the same on every client of a file server. */
const char *verdict_subject_of_file(const struct stat *status);

/* Returns the path of a trusted key that has signed the subject, or NULL if none is known to. */
const char *verdict_find(const struct image_request *request, const char *subject);
/*
 * Stores a verdict in the cache, and in the first library for the other nodes. Returns -1 and sets
 * errno if that library did not get it, which most callers ignore.
 */
int verdict_remember(const struct image_request *request, const char *subject,
		     const char *key_path);
