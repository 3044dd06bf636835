#include "images/datasets/sums.h"

#include <sys/param.h>

#include "images/io/digest.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define HEX "0123456789abcdef"
/* As in GNU sha256sum, a line whose path holds any of these characters starts with a backslash. */
#define SPECIAL "\\\n\r"
#define ESCAPED "\\nr"

struct sum sum_of_bytes(const void *data, size_t size)
{
	auto_hasher EVP_MD_CTX *hasher = digest_start();
	struct sum sum;

	EVP_DigestUpdate(hasher, data, size);
	EVP_DigestFinal_ex(hasher, sum.bytes, NULL);
	return sum;
}

struct summed_stream {
	struct stream stream;
	struct stream *inner;
	EVP_MD_CTX *hasher;
	struct sum *sum; /* NULL once it is filled in */
};

static int read_summed(struct stream *stream, struct chunk *chunk, struct error *err)
{
	static const char zeros[64 * KIB];
	struct summed_stream *self = (struct summed_stream *)stream;

	*chunk = (struct chunk){ 0 };
	if (!self->sum)
		return 0;
	if (self->inner->read(self->inner, chunk, err) < 0)
		return -1;
	if (chunk->data)
		EVP_DigestUpdate(self->hasher, chunk->data, chunk->size);
	for (size_t done = 0; !chunk->data && done < chunk->size; done += sizeof zeros)
		EVP_DigestUpdate(self->hasher, zeros, MIN(chunk->size - done, sizeof zeros));
	if (!chunk->size) {
		EVP_DigestFinal_ex(self->hasher, self->sum->bytes, NULL);
		self->sum = NULL;
	}
	return 0;
}

static void close_summed(struct stream *stream)
{
	EVP_MD_CTX_free(((struct summed_stream *)stream)->hasher);
	free(stream);
}

struct stream *stream_summed(struct stream *inner, struct sum *sum)
{
	struct summed_stream *self = allocate(sizeof *self);

	*self = (struct summed_stream){ { read_summed, close_summed }, inner, digest_start(), sum };
	return &self->stream;
}

int sum_of_stream(struct stream *stream, struct sum *sum, struct error *err)
{
	auto_stream struct stream *summed = stream_summed(stream, sum);

	return stream_drain(summed, err);
}

int sums_write(FILE *file, const struct sums_line *line)
{
	fputs(line->is_link ? "#" : "", file);
	fputs(strpbrk(line->path, SPECIAL) ? "\\" : "", file);
	array_each (byte, line->sum.bytes) {
		putc_unlocked(HEX[*byte >> 4], file);
		putc_unlocked(HEX[*byte & 15], file);
	}
	fputs("  ", file);
	for (const char *c = line->path; *c; c++) {
		const char *special = strchr(SPECIAL, *c);

		if (special)
			putc_unlocked('\\', file);
		putc_unlocked(special ? ESCAPED[strcspn(SPECIAL, (char[]){ *c, 0 })] : *c, file);
	}
	return putc_unlocked('\n', file) == EOF || ferror(file) ? -1 : 0;
}

/* Unescapes the path in place, so line->path points into text. */
static bool parse_line(char *text, struct sums_line *line)
{
	line->is_link = *text == '#';
	text += line->is_link;
	text += *text == '\\';
	if (strspn(text, HEX) != 2 * sizeof line->sum.bytes)
		return false;
	array_each (byte, line->sum.bytes) {
		*byte = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
		text += 2;
	}
	if (!after(text, "  ") || !ends_with(text, "\n"))
		return false;
	line->path = text;
	for (const char *c = text + 2; *c && *c != '\n'; c++)
		*text++ = *c == '\\' && c[1] ? SPECIAL[strcspn(ESCAPED, (char[]){ *++c, 0 })] : *c;
	*text = 0;
	return true;
}

int sums_read(const char *path, void (*take)(void *context, const struct sums_line *),
	      void *context, struct error *err)
{
	auto_fclose FILE *file = fopen(path, "re");
	auto_free char *text = NULL;
	struct sums_line line;
	size_t room = 0;

	for (size_t number = 1; file && getline(&text, &room, file) > 0; number++) {
		if (!parse_line(text, &line))
			return fail(err, "%s is damaged at line %zu; restore it from a backup",
				    path, number);
		take(context, &line);
	}
	return !file || ferror(file) ? fail_errno(err, "read %s", path) : 0;
}
