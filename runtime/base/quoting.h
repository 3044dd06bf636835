/* Text that has to stay text, on a terminal or in a script. Results are lasting. */
#pragma once

#include "runtime/base/memory.h"

/* Safe for a terminal: control characters and bytes that are not UTF-8 become \xNN. */
const char *text_printable(const char *text);
/* One word for a POSIX shell, quoted only if it has to be. */
const char *text_shell_word(const char *text);
const char *text_single_quoted(const char *text);
const char *text_shell_line(const struct words *words);
