/* Recognises passwords and tokens, so that the history holds none. berth-job(1) has the rules. */
#pragma once

#include "runtime/base/memory.h"

/* Returns the text with HIDDEN in place of each secret, or the same pointer if it has none. */
const char *redact_text(const char *text);
/* Also finds the value in two words such as --password VALUE. */
struct words redact_words(const struct words *words);
