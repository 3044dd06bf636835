/* An image's environment scripts, and the head of a user's job script. */
#include "images/sif/shell.h"
#include "launcher/project/script_words.h"
#include "launcher/submit/directives.h"
#include "runtime/command/script.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	const char *name = input_file("script", input);
	struct words words = { 0 };
	struct script script;
	struct error err;

	shell_run(&(struct shell){ 0 }, input.data);
	shell_split(input.data, &words);
	script_words_of_text(input.data);
	script_read(name, &script, &err);
	if (directives_read(name, &words, &err) == 0)
		directives_directory(&words);
}
