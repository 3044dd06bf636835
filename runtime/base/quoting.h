/* Escapes text for a terminal or a shell script. Results are permanent. */
#pragma once

#include "runtime/base/memory.h"

#define HIDDEN "(hidden)"

/* Makes text safe for a terminal: control characters and invalid UTF-8 bytes become \xNN. */
const char *text_printable(const char *text);
/* Replaces the login and the query of each URL in text with "(hidden)". */
const char *text_without_url_secrets(const char *text);
/* Returns text as one word for a POSIX shell, with quotes only if it needs them. */
const char *text_shell_word(const char *text);
const char *text_single_quoted(const char *text);
const char *text_shell_line(const struct words *words);
