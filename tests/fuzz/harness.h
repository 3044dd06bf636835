/* What the fuzzers share. Each target defines fuzz, and runs in an empty directory of its own. */
#pragma once

#include <assert.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/text.h"

/* The input is followed by a NUL, and may be changed. Descriptors that it leaves open are closed.
 */
void fuzz(struct bytes input);

/* The pieces between its NULs. */
struct words input_words(struct bytes input);
/* Replaces the file, and returns its name. */
const char *input_file(const char *name, struct bytes input);
struct bytes input_from_text(const char *text);

/*
 * Each word NAME=VALUE becomes a variable until the next input. One whose NAME starts with a slash
 * is instead what file_read_head finds in any file whose path ends so.
 */
void input_pretend(const struct words *words);
/* Such a VALUE; or NULL. */
const char *pretended(const char *path);
