/* How Apptainer's verbs name and fetch an image. */
#pragma once

#include "launcher/apptainer/flags.h"
#include "launcher/request/job_options.h"

bool apptainer_is_uri(const char *word);
/* To Apptainer a word without a scheme is a path, and never a name in a registry. */
const char *apptainer_image(const char *word);
/* Reads the flags of any verb that fetches. --authfile goes into this process's environment. */
struct image_options apptainer_image_options(const struct invocation *invocation);
