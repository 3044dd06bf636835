/* The #SBATCH and #PBS lines at the head of a user's script. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* Reads the directives before the first command, where the schedulers stop too. A binary has
 * none. */
int directives_read(const char *path, struct words *lines, struct error *err);
struct words directives_of(const char *text);

/* Whether a line matches one of the blank-separated patterns. */
bool directives_have(const struct words *lines, const char *patterns);
/* Whether a #PBS line gives this resource a value, as in -l select=1. */
bool directives_ask_pbs_for(const struct words *lines, const char *resource);
/* The working directory that the directives ask for, or NULL. */
const char *directives_directory(const struct words *lines);
/* The value of Slurm's --export, or NULL. */
const char *directives_export(const struct words *lines);
/* The value of Slurm's --gres, or NULL. */
const char *directives_gres(const struct words *lines);
/* The job's name, or NULL. */
const char *directives_name(const struct words *lines);
/* The array's indices, or NULL. */
const char *directives_array(const struct words *lines);

struct log_files {
	const char *output, *errors; /* each may be NULL */
};

struct log_files directives_slurm_logs(const struct words *lines);
struct log_files directives_pbs_logs(const struct words *lines);
