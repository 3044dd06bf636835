/* An interactive shell, for berth shell and berth exec. */
#pragma once

#include "runtime/plan/plan.h"

/* The best first. */
struct commands shell_choices(void);
/* The prompt, which names the image and the node, and the file for the history. */
void shell_set_variables(struct environment *environment, const char *image, const char *history);
