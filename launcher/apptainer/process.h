/* Plans a job's command and environment as Apptainer does. */
#pragma once

#include "images/index/lookup.h"
#include "images/index/record.h"
#include "launcher/apptainer/action.h"
#include "launcher/planning/personality.h"

/* Fills in command, and also choices if the image decides what runs. */
void action_choose_command(const struct action *action, const struct image_record *image,
			   const struct words *arguments, struct words *command,
			   struct commands *choices);
/* For struct personality, whose settings are the action. */
int action_plan_process(const struct personality_inputs *in, const struct image *image,
			struct plan *plan, struct error *err);
