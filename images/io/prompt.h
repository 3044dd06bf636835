/* Asks the user for one line. */
#pragma once

#include <stdbool.h>

/* A secret is not echoed. Returns NULL if there is no terminal, or no answer. */
const char *prompt_on_terminal(const char *question, bool is_secret);
