#include "launcher/planning/shell.h"

#include <ctype.h>
#include <unistd.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

enum { LABEL_MAX = 40 };

/* No start-up file is read: the image's would replace the prompt, and the user's are written for
 * the host. */
struct commands shell_choices(void)
{
	struct words lines =
		text_split("bash --norc,/bin/bash --norc,ash,busybox sh,sh,/bin/sh", ',');
	struct commands shells = { 0 };

	list_each (line, &lines)
		list_add(&shells, text_split(*line, ' '));
	return shells;
}

/* A shell expands its prompt, so only harmless characters go in. */
static const char *label_for(const char *text)
{
	char *label = format("%.*s", LABEL_MAX, text);

	for (char *c = label; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".:@+-", *c))
			*c = '_';
	return label;
}

void shell_set_variables(struct environment *environment, const char *image, const char *history)
{
	char node[256] = "";
	struct words assignments = { 0 };

	gethostname(node, sizeof node - 1);
	*strchrnul(node, '.') = 0;
	words_add(&assignments,
		  format("PS1=[%s on %s] $PWD\\$ ",
			 label_for(path_name(path_normal("/", text_before(image, "?")))),
			 label_for(node)),
		  format("HISTFILE=%s", history), "HISTSIZE=10000", "HISTFILESIZE=10000",
		  /* Appending after each command keeps the history at a time limit, and across
		   * concurrent shells. */
		  "PROMPT_COMMAND=history -a");
	list_each (assignment, &assignments)
		environment_put(environment, *assignment, FROM_BERTH,
				origin_of(ORIGIN_FEATURE, "the shell"));
}
