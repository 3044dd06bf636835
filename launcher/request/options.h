/* Parses the words after a verb, and writes a job's options out again for another berth. */
#pragma once

#include "launcher/request/option_table.h"
#include "launcher/request/verb_options.h"

struct options LIST_OF(struct option);

struct typed_option {
	const struct option *option;
	const char *value; /* NULL for a switch */
};

struct typed_options LIST_OF(struct typed_option);

struct command_line {
	struct verb_options options;
	struct typed_options typed; /* the same options as they were typed, in their order */
	struct words operands;
};

/* Lists the options of a verb. Each field is then an offset into struct verb_options. */
struct options options_of(const struct syntax *syntax);
/* Looks for --NAME or -LETTER. Returns NULL if there is no such option. */
const struct option *option_find(const struct options *options, const char *spelling);
bool options_have_ended(const struct syntax *syntax, size_t operands);
void options_print_help(const struct syntax *syntax);

/* Abbreviations are refused, because a later option could make one ambiguous. */
int options_parse(const struct syntax *syntax, char *const *arguments, struct command_line *line,
		  struct error *err);

/* Returns the first option that has one of these flags, or NULL. */
const struct option *options_first_with(const struct typed_options *typed, int flags);
/* Returns a copy in which the paths on the host are absolute. */
struct typed_options options_with_absolute_paths(const struct typed_options *typed);
/* Returns a copy in which --dataset names a version from the list of NAME=VERSION. */
struct typed_options options_with_dataset_versions(const struct typed_options *typed,
						   const struct words *versions);
/* Appends one word for each option that has none of these flags. */
void options_write(const struct typed_options *typed, int left_out_flags, struct words *words);
