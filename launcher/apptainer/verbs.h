/* Apptainer's verbs. Each returns the exit status, or fails. */
#pragma once

#include "launcher/apptainer/flags.h"

typedef int verb_function(const struct invocation *invocation, struct error *err);

/* This serves exec, run, shell and test. */
verb_function verb_action;
verb_function verb_instance_start, verb_instance_list, verb_instance_stop, verb_instance_stats;
verb_function verb_pull, verb_push, verb_build, verb_cache_list, verb_cache_clean;
verb_function verb_overlay_create;
verb_function verb_inspect, verb_run_help;
verb_function verb_sign, verb_verify;
/* This serves login and logout. */
verb_function verb_login;
