#include "launcher/recipes/labels.h"

#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

void recipe_add_labels(json_t *labels, const char *lines)
{
	struct words texts = text_split(lines, '\n');

	list_each (text, &texts) {
		const char *line = text_trimmed(*text);
		size_t length = strcspn(line, " \t");

		if (*line && *line != '#')
			json_object_set_new(labels, text_printable(text_span(line, length)),
					    json_from_text(text_trimmed(line + length)));
	}
}
