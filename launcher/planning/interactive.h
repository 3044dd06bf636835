/* Plans what a user at a terminal expects: a shell, its history, the display and the SSH agent. */
#pragma once

#include "launcher/request/user.h"

/* The plan must have the user's variables, because --env DISPLAY asks for the display. */
void plan_display_and_agent(const struct user *user, bool is_shell, bool clean_env,
			    struct plan *plan);
/* image is shown in the prompt. */
void plan_shell(const struct user *user, const char *image, bool dry_run, struct plan *plan);
