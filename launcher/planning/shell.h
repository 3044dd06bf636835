/* An interactive shell, for berth shell and berth exec. */
#pragma once

#include "runtime/plan/plan.h"

/* Returns the shells to try, in order of preference. */
struct commands shell_choices(void);
/* Sets the history file, and a prompt that names the image and the node. */
void shell_set_variables(struct environment *environment, const char *image, const char *history);
