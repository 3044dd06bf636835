/* A command line, as each of berth's commands and Apptainer's verbs reads it. */
#include "launcher/request/options.h"
#include "launcher/apptainer/binds.h"
#include "launcher/apptainer/flag_table.h"
#include "launcher/commands/command_table.h"
#include "launcher/planning/binds.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct words words = input_words(input);
	struct command_line line;
	struct mount mount;
	struct binds binds;
	struct error err;

	for (const struct verb *verb = verbs; verb->name; verb++)
		if (equal(verb->name, words.items[0]))
			options_parse(verb->syntax, (char *const *)words.items + 1, &line, &err);
	list_each (word, &words)
		parse_configured_bind(&(struct setting){ *word, "file", 1 }, &mount, &err);

	struct invocation invocation = { .verb = "exec" };

	if (flags_parse(equal(words.items[0], "exec") ? ON_ACTION : 1 << input.size % 13,
			words.items + 1, &invocation, &err) == 0)
		binds_parse(&invocation, &binds, &err);
}
