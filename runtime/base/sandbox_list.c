#include "runtime/base/sandbox_list.h"

#include <unistd.h>

#include "runtime/base/text.h"

#define LIST_SIZE_MAX (16 * MIB)

static char letter_for(mode_t type)
{
	return S_ISDIR(type) ? 'd' : S_ISLNK(type) ? 'l' : S_ISREG(type) ? 'f' : '?';
}

int sandbox_list_add(int list, mode_t type, const char *path)
{
	const char *entry = format("%c%s", letter_for(type), path);

	if (lseek(list, 0, SEEK_END) == 0 &&
	    write_all(list, SANDBOX_LIST_HEADER, sizeof SANDBOX_LIST_HEADER) < 0)
		return -1;
	return write_all(list, entry, strlen(entry) + 1);
}

struct words sandbox_list_read(int list)
{
	struct words entries = { 0 };
	struct bytes text;

	if (lseek(list, 0, SEEK_SET) < 0 || read_to_end(list, LIST_SIZE_MAX, &text) < 0 ||
	    !equal(text.data, SANDBOX_LIST_HEADER))
		return entries;

	const struct words strings = bytes_strings(&text);

	list_each (string, &strings)
		if (text_matches(*string, "[dlf]/?*"))
			list_add(&entries, *string);
	return entries;
}

bool sandbox_list_describes(const char *entry, const struct stat *status)
{
	return *entry == letter_for(status->st_mode) &&
	       !(S_ISREG(status->st_mode) && status->st_size);
}
