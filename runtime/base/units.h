/* Parses and formats numbers, sizes and times as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "runtime/base/error.h"

/* Accepts a whole number above zero. */
int parse_count(const char *text, unsigned *count, struct error *err);
/* Accepts a whole number, including zero. */
int parse_index(const char *text, unsigned *index, struct error *err);
/* Accepts 512M, 4g, 1.5GB or 4GiB. The unit is required, and is a power of 1024, as in Slurm. */
int parse_size(const char *text, uint64_t *bytes, struct error *err);
/* Accepts 90s, 1h30m, 2d, or Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
int parse_duration(const char *text, double *seconds, struct error *err);

struct quantity {
	char text[32];
};

/* These return their text by value and allocate nothing. Use them as in human_size(n).text. */
struct quantity human_size(uint64_t bytes);
/* Returns "1 file" or "2 files", for example. */
struct quantity human_count(uint64_t count, const char *noun);
struct quantity human_duration(double seconds);
/* Formats local time to the minute if for_people is set, and otherwise follows RFC 3339. */
struct quantity human_moment(time_t when, bool for_people);
