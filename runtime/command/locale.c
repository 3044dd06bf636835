#include "runtime/command/locale.h"

#include <ctype.h>
#include <glob.h>

#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/plan/environment.h"

#define LOCALES "/usr/lib/locale"
#define ARCHIVE_MAGIC 0xde020109
#define ARCHIVE_NAMES_MAX MIB

/* The start of glibc's struct locarhead. */
struct archive_header {
	uint32_t magic, serial;
	uint32_t table_offset, table_used, table_size;
	uint32_t names_offset, names_used;
};

/*
 * Returns the encoding in LANGUAGE_TERRITORY.ENCODING@MODIFIER, spelt as in glibc's file names:
 * UTF-8 becomes utf8.
 */
static const char *encoding_of(const char *locale)
{
	const char *dot = strchr(locale, '.');
	/* ssh from macOS sends LC_CTYPE=UTF-8. */
	char *encoding = text_copy(dot			    ? text_before(dot + 1, "@")
				   : equal(locale, "UTF-8") ? locale
							    : ""),
	     *end = encoding;

	for (const char *c = encoding; *c; c++)
		if (isalnum((unsigned char)*c))
			*end++ = (char)tolower((unsigned char)*c);
	*end = 0;
	return encoding;
}

static const char *normalised(const char *locale)
{
	return strchr(locale, '.') ? format("%s.%s%s", text_before(locale, "."),
					    encoding_of(locale), strchrnul(locale, '@'))
				   : locale;
}

static bool has_directory(const char *locale)
{
	return file_exists(AT_FDCWD, format(LOCALES "/%s/LC_CTYPE", locale));
}

static void add_archived(struct words *locales)
{
	auto_close int fd = open(LOCALES "/locale-archive", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct archive_header header;

	if (fd < 0 || read_all_at(fd, &header, sizeof header, 0) < 0 ||
	    header.magic != ARCHIVE_MAGIC || header.names_used > ARCHIVE_NAMES_MAX)
		return;

	char *names = allocate_permanent(header.names_used + 1);

	if (read_all_at(fd, names, header.names_used, header.names_offset) == 0)
		for (size_t at = 0; at < header.names_used; at += strlen(names + at) + 1)
			list_add(locales, names + at);
}

static struct words installed_locales(void)
{
	struct words directories, locales = { 0 };

	directory_names(AT_FDCWD, LOCALES, &directories);
	list_each (directory, &directories)
		if (has_directory(*directory))
			list_add(&locales, normalised(*directory));
	add_archived(&locales);
	return locales;
}

/* The alternative is musl, which accepts any locale name and always uses UTF-8. */
static bool has_glibc(void)
{
	scoped(globfree) glob_t found = { 0 };

	return glob("/lib{,64}/ld-linux*", GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
}

/* A locale of another language would change how numbers are written, so it is the last choice. */
static const char *nearest(const struct words *installed, const char *locale)
{
	const char *encoding = encoding_of(locale);
	const char *language = format("%s_", text_before(locale, "_.@"));
	const char *starts[] = {
		equal(language, "en_") ? "en_US." : "C.", "C.", "en_US.", "en_", language, ""
	};

	array_each (start, starts)
		list_each (candidate, installed)
			if (*encoding && after(*candidate, *start) &&
			    equal(encoding_of(*candidate), encoding))
				return text_replace(*candidate, ".utf8", ".UTF-8");
	return "C";
}

void locale_adapt(struct environment *environment)
{
	struct words installed = { 0 };

	/* With these variables, the image keeps its locales in another place. */
	if (environment_get(environment, "LOCPATH") ||
	    environment_get(environment, "LOCALE_ARCHIVE"))
		return;
	list_each (variable, environment) {
		const char *locale = variable->value;

		if (!locale || *variable->name != 'L' || variable->precedence != FROM_HOST ||
		    !text_matches(variable->name, "LANG LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES "
						  "LC_MONETARY LC_NUMERIC LC_TIME "
						  "LC_ADDRESS LC_IDENTIFICATION LC_MEASUREMENT "
						  "LC_NAME LC_PAPER LC_TELEPHONE") ||
		    !*locale || text_matches(locale, "C POSIX") ||
		    has_directory(normalised(locale)))
			continue;
		installed = installed.count ? installed : installed_locales();
		if (words_contain(&installed, normalised(locale)) ||
		    (!installed.count && !has_glibc()))
			continue;
		variable->value = nearest(&installed, locale);
		say_detail("the image lacks the locale %s, so %s is %s", locale, variable->name,
			   variable->value);
	}
}
