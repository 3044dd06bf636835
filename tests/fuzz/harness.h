/* What the fuzzers share. Each target defines fuzz, and runs in an empty directory of its own. */
#pragma once

#include <assert.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/text.h"

/* The input is followed by a NUL, and may be changed. Descriptors left open are closed later. */
void fuzz(struct bytes input);

/* Splits the input at its NULs. */
struct words input_words(struct bytes input);
/* Writes the input to the named file, and returns the name. */
const char *input_file(const char *name, struct bytes input);
struct bytes input_from_text(const char *text);

/*
 * Each word NAME=VALUE becomes a variable until the next input. If NAME starts with a slash, VALUE
 * is instead what file_read_head returns for any file whose path ends in NAME.
 */
void input_pretend(const struct words *words);
/* Returns the VALUE that input_pretend set for this path, or NULL. */
const char *pretended(const char *path);
