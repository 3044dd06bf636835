/* Decodes the files that people write, which may have a BOM or CRLF, or may not be text at all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/file.h"

enum text_form {
	TEXT_UNIX,
	TEXT_WINDOWS, /* it has a BOM, or CRLF on its first line or on most lines */
	TEXT_OLD_MAC, /* its lines end in CR alone */
	TEXT_UTF16,
	TEXT_BINARY, /* it holds NUL bytes */
};

struct text_head {
	enum text_form form;
	char *text;  /* permanent; decoded, and cut at the first NUL */
	bool is_cut; /* the file may hold more text than was read */
};

/* Reads a whole file and decodes it. A file that is not text, or is over the limit, is refused. */
int user_text_read(const char *path, size_t limit, char **text, struct error *err);
/* Reads at most limit bytes from the start of a file of any kind. Failure is in errno. */
int user_text_read_head(const char *path, size_t limit, struct text_head *head);
bool user_text_is_from_windows(const char *text);
/* Drops a BOM and the CR of each CRLF, in place. Returns the new size. */
size_t user_text_decode(char *bytes, size_t size);
/* Converts bytes that start with the BOM of UTF-16 to UTF-8. Fails if they are malformed. */
int user_text_from_utf16(struct bytes *contents);
/* Returns 0 if the bytes do not start with a BOM. */
size_t user_text_bom_length(const char *bytes, size_t size);
