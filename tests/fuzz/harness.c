#include "tests/fuzz/harness.h"

#include <sanitizer/allocator_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/say.h"

/* Permanent memory is never freed, so a fresh process takes over once this much is held. */
#define HELD_MAX (512 * MIB)

static struct words pretences;

struct words input_words(struct bytes input)
{
	struct words words = { 0 };

	for (size_t at = 0; at <= input.size; at += strlen(input.data + at) + 1)
		list_add(&words, text_copy(input.data + at));
	return words;
}

const char *input_file(const char *name, struct bytes input)
{
	if (file_write(AT_FDCWD, name, input.data, input.size, 0700) < 0)
		abort();
	return name;
}

struct bytes input_from_text(const char *text)
{
	return (struct bytes){ text_copy(text), strlen(text) };
}

void input_pretend(const struct words *words)
{
	pretences = *words;
	list_each (word, words)
		if (**word != '/' && strchr(*word, '='))
			putenv((char *)*word);
}

const char *pretended(const char *path)
{
	list_each (word, &pretences) {
		size_t length = strcspn(*word, "=");

		if (**word == '/' && (*word)[length] && strlen(path) >= length &&
		    memcmp(strchr(path, 0) - length, *word, length) == 0)
			return *word + length + 1;
	}
	return NULL;
}

__typeof__(file_read_head) __real_file_read_head, __wrap_file_read_head;

int __wrap_file_read_head(int directory, const char *path, char *buffer, size_t size)
{
	const char *text = pretended(path);

	return text ? snprintf(buffer, size, "%s", text) < 0
		    : __real_file_read_head(directory, path, buffer, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t inputs;
	char *copy = memcpy(allocate(size + 1), data, size);
	int first_free = open("/", O_PATH | O_CLOEXEC);

	verbosity = QUIET;
	pretences = (struct words){ 0 };
	clearenv();
	/* clearenv makes environ NULL, which it never is in a new program. */
	setenv("_", "", 1);
	fuzz((struct bytes){ copy, size });
	free(copy);
	close_range((unsigned)first_free, ~0U, 0);
	if (++inputs % 16 == 0 && __sanitizer_get_current_allocated_bytes() > HELD_MAX) {
		fprintf(stderr, "stat::number_of_executed_units: %ju\n", (uintmax_t)inputs);
		_exit(0);
	}
	return 0;
}
