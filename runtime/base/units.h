/* Numbers, sizes and times as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "runtime/base/error.h"

/* A whole number above zero. */
int parse_count(const char *text, unsigned *count, struct error *err);
/* The same, or zero. */
int parse_index(const char *text, unsigned *index, struct error *err);
/* 512M, 4g, 1.5GB, 4GiB: all powers of 1024, as to Slurm. The unit is required. */
int parse_size(const char *text, uint64_t *bytes, struct error *err);
/* 90s, 1h30m, 2d, or Slurm's forms: M, M:S, H:M:S, D-H, D-H:M, D-H:M:S. */
int parse_duration(const char *text, double *seconds, struct error *err);

struct quantity {
	char text[32];
};

/* By value, so they allocate nothing: use as human_size(n).text */
struct quantity human_size(uint64_t bytes);
/* "1 file", "2 files" */
struct quantity human_count(uint64_t count, const char *noun);
struct quantity human_duration(double seconds);
/* In local time and to the minute, or else as RFC 3339 has it. */
struct quantity human_moment(time_t when, bool for_people);
