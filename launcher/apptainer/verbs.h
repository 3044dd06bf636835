/* Apptainer's verbs. Each returns the exit status, or fails. */
#pragma once

#include "launcher/apptainer/flags.h"
#include "launcher/request/request.h"

typedef int verb_function(const struct invocation *invocation, struct error *err);

/* exec, run, shell and test; and instance start, which is one that is detached. */
verb_function verb_action;
verb_function verb_instance_start, verb_instance_list, verb_instance_stop;
verb_function verb_pull, verb_push, verb_build, verb_cache_list, verb_cache_clean;
verb_function verb_inspect, verb_run_help;

/* With what any verb that fetches takes from the flags. */
struct request apptainer_request(const struct invocation *invocation);
bool apptainer_is_uri(const char *word);
/* To Apptainer a word without a scheme is a path, and never a registry's name. */
const char *apptainer_image(const char *word);
/* The request for a job; image and command are its operands. */
int action_request(const struct invocation *invocation, struct request *request, struct error *err);
