/* The commands of berth. Each gets its parsed options, and returns the exit status. */
#pragma once

#include "launcher/request.h"

int command_run(const struct request *request, const struct words *operands);
/* pull, and the verbs of berth image: berth-image does the work. */
int command_image(const char *verb, const struct request *request, const struct words *operands);
