#include "runtime/base/user_text.h"

#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define UTF8_BOM "\xef\xbb\xbf"

size_t user_text_bom_length(const char *bytes, size_t size)
{
	size_t length = strlen(UTF8_BOM);

	return size >= length && memcmp(bytes, UTF8_BOM, length) == 0 ? length : 0;
}

size_t user_text_decode(char *bytes, size_t size)
{
	size_t kept = 0;

	for (size_t i = user_text_bom_length(bytes, size); i < size; i++)
		if (bytes[i] != '\r' || (i + 1 < size && bytes[i + 1] != '\n'))
			bytes[kept++] = bytes[i];
	return kept;
}

/* A few CRLFs in a Unix script are data, as in an HTTP request. */
static bool has_windows_line_ends(const char *text)
{
	unsigned lines = 0, with_cr = 0;

	for (const char *end = text; (end = strchr(end, '\n')); end++) {
		with_cr += end > text && end[-1] == '\r';
		if (++lines == 1 && with_cr)
			return true;
	}
	return with_cr && 2 * with_cr >= lines;
}

/* A NUL must follow the bytes. */
static enum text_form form_of(const char *bytes, size_t size)
{
	if (after(bytes, "\xff\xfe") || after(bytes, "\xfe\xff"))
		return TEXT_UTF16;
	if (strlen(bytes) != size)
		return TEXT_BINARY;
	if (strchr(bytes, '\r') && !strchr(bytes, '\n'))
		return TEXT_OLD_MAC;
	return user_text_bom_length(bytes, size) || has_windows_line_ends(bytes) ? TEXT_WINDOWS
										 : TEXT_UNIX;
}

bool user_text_is_from_windows(const char *text)
{
	return form_of(text, strlen(text)) == TEXT_WINDOWS;
}

static char *put_utf8(char *end, uint32_t code)
{
	static const unsigned char first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*end++ = (char)(first_bits[more] | code >> 6 * more);
	while (more--)
		*end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return end;
}

/* iconv would need glibc's modules, which small hosts lack. */
int user_text_from_utf16(struct bytes *contents)
{
	if (form_of(contents->data, contents->size) != TEXT_UTF16)
		return 0;

	const unsigned char *bytes = (const unsigned char *)contents->data;
	size_t high = bytes[0] == 0xff;
	char *text = allocate_permanent(2 * contents->size), *end = text;
	uint32_t lead = 0;

	for (size_t at = 2; at + 1 < contents->size; at += 2) {
		uint32_t unit = (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high];
		bool is_lead = (unit & 0xfc00) == 0xd800, is_trail = (unit & 0xfc00) == 0xdc00;

		if (is_trail != (lead != 0))
			return -1;
		if (!is_lead)
			end = put_utf8(end, lead ? 0x10000 + ((lead & 0x3ff) << 10) + (unit & 0x3ff)
						 : unit);
		lead = is_lead ? unit : 0;
	}
	if (lead || contents->size % 2)
		return -1;
	*contents = (struct bytes){ text, (size_t)(end - text) };
	return 0;
}

int user_text_read(const char *path, size_t limit, char **text, struct error *err)
{
	struct bytes contents;

	if (file_read(AT_FDCWD, path, limit, &contents) < 0)
		return errno == EFBIG ? fail(err, "%s is larger than the limit of %s", path,
					     human_size(limit).text)
				      : fail_errno(err, "read %s", path);

	enum text_form form = form_of(contents.data, contents.size);

	if (form == TEXT_UTF16)
		return fail(err, "%s is saved as UTF-16; save it as UTF-8", path);
	if (form == TEXT_BINARY)
		return fail(err, "%s holds NUL bytes, so it is not text; save it as UTF-8", path);
	contents.data[user_text_decode(contents.data, contents.size)] = 0;
	*text = contents.data;
	return 0;
}

int user_text_read_head(const char *path, size_t limit, struct text_head *head)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	auto_free char *bytes = allocate(limit + 1);
	ssize_t size = fd < 0 ? -1 : pread(fd, bytes, limit, 0);

	if (size < 0)
		return -1;
	head->form = form_of(bytes, (size_t)size);
	head->is_cut = strlen(bytes) == limit;
	head->text = text_span(bytes, user_text_decode(bytes, strlen(bytes)));
	return 0;
}
