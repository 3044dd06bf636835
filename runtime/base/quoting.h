/* Text that has to stay text, on a terminal or in a script. Results are lasting. */
#pragma once

#include "runtime/base/memory.h"

#define HIDDEN "(hidden)"

/* Safe for a terminal: control characters and bytes that are not UTF-8 become \xNN. */
const char *text_printable(const char *text);
/* The login and the query of each URL in text become "(hidden)". */
const char *text_without_url_secrets(const char *text);
/* One word for a POSIX shell, quoted only if it has to be. */
const char *text_shell_word(const char *text);
const char *text_single_quoted(const char *text);
const char *text_shell_line(const struct words *words);
