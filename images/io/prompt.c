#include "images/io/prompt.h"

#include <openssl/ui.h>

#include "runtime/base/memory.h"
#include "runtime/base/scope.h"

/* Some registries take a token of several kilobytes as the password. */
enum { ANSWER_MAX = 8191 };

DEFINE_CLEANUP(release_ui, UI, UI_free)

/* libcrypto's prompt restores the terminal's echo after Ctrl-C too. */
const char *prompt_on_terminal(const char *question, bool is_secret)
{
	char *answer = allocate_permanent(ANSWER_MAX + 1);
	scoped(release_ui) UI *ui = isatty(STDIN_FILENO) ? UI_new() : NULL;

	if (!ui ||
	    UI_add_input_string(ui, question, is_secret ? 0 : UI_INPUT_FLAG_ECHO, answer, 0,
				ANSWER_MAX) < 0 ||
	    UI_process(ui) < 0)
		return NULL;
	return *answer ? answer : NULL;
}
