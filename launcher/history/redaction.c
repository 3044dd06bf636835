#include "launcher/history/redaction.h"

#include <ctype.h>
#include <unistd.h>

#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LETTERS DIGITS "_-"
#define VALUE_ENDS " \t\r\n'\"&;,)"

/* A shorter value of the host's would be found in ordinary words. */
enum { HOST_SECRET_MIN = 6, TOKEN_MIN = 16 };

enum secrecy { NOT_SECRET, IS_PASSWORD, MAY_BE_TOKEN, MAY_BE_KEY };

static enum secrecy secrecy_of(const char *name, size_t length)
{
	static const struct {
		const char *ending;
		enum secrecy secrecy;
	} rows[] = {
		{ "password", IS_PASSWORD },   { "passwd", IS_PASSWORD },
		{ "passphrase", IS_PASSWORD }, { "secret", IS_PASSWORD },
		{ "_pass", IS_PASSWORD },      { "token", MAY_BE_TOKEN },
		{ "api_key", MAY_BE_TOKEN },   { "api-key", MAY_BE_TOKEN },
		{ "apikey", MAY_BE_TOKEN },    { "key", MAY_BE_KEY },
		{ "signature", MAY_BE_TOKEN }, { "credential", MAY_BE_TOKEN },
		{ "auth", MAY_BE_TOKEN },      { "bearer", MAY_BE_TOKEN },
	};

	array_each (row, rows) {
		size_t size = strlen(row->ending);

		if (length >= size && strncasecmp(name + length - size, row->ending, size) == 0)
			return row->secrecy;
	}
	return NOT_SECRET;
}

/* A key that is made of words, as resnet50_imagenet_v2 is, has no such run. */
static bool has_long_run(const char *value)
{
	for (; *value; value++)
		if (strspn(value, LETTERS DIGITS "+/") >= TOKEN_MIN)
			return true;
	return false;
}

/* Code has many names such as eos_token and sort_key, so the value has to look the part too. */
static bool is_secret_value(enum secrecy secrecy, const char *value)
{
	if (secrecy == NOT_SECRET || !*value || strchr("$/~{<=-", *value) || strpbrk(value, "(["))
		return false;
	if (secrecy == MAY_BE_KEY && !has_long_run(value))
		return false;
	if (secrecy != IS_PASSWORD)
		return strlen(value) >= TOKEN_MIN && strpbrk(value, DIGITS);
	return !strcasestr(value, "passw") && !strcasestr(value, ".secret") &&
	       !text_matches(value, "None null str secret");
}

static bool has_issuers_prefix(const char *word, size_t length)
{
	static const char *const prefixes[] = { "hf_",	  "ghp_", "github_pat_",
						"glpat-", "sk-",  "AKIA" };

	array_each (prefix, prefixes)
		if (after(word, *prefix))
			return length >= 20 && strpbrk(text_span(word + 2, length - 2),
						       DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	return false;
}

/* Returns where the value starts in NAME=VALUE, "NAME": "VALUE" or --NAME VALUE; or NULL. */
static const char *value_after(const char *name, size_t length)
{
	const char *sign = name + length + strspn(name + length, "'\" \t]");

	if (*sign == '=' || *sign == ':')
		return sign + 1 + strspn(sign + 1, "'\" \t");
	return name[length] == ' ' && (*name == '-' || strncasecmp(name, "bearer", length) == 0)
		       ? sign
		       : NULL;
}

static void find_in_text(const char *text, struct words *secrets)
{
	for (const char *name = text; *(name += strcspn(name, NAME_CHARACTERS));) {
		size_t length = strspn(name, NAME_CHARACTERS);
		enum secrecy secrecy = secrecy_of(name, length);
		const char *start = secrecy ? value_after(name, length) : NULL;
		const char *value = start ? text_before(start, VALUE_ENDS) : "";

		if (is_secret_value(secrecy, value))
			list_add(secrets, value);
		if (has_issuers_prefix(name, length))
			list_add(secrets, text_span(name, length));
		if (after(name + length, "://")) {
			const char *host = text_before(name + length + 3, "/ \t\r\n'\"");
			const char *colon = strchr(host, ':'), *at = strrchr(host, '@');

			if (colon && at > colon + 1 && colon[1] != '$')
				list_add(secrets, text_span(colon + 1, (size_t)(at - colon - 1)));
		}
		name += length;
	}
	if (strstr(text, "PRIVATE KEY-----"))
		list_add(secrets, text);
}

static struct words hosts_secrets(void)
{
	struct words secrets = { 0 };

	for (char **assignment = environ; *assignment; assignment++) {
		const char *sign = strchr(*assignment, '=');
		enum secrecy secrecy =
			sign ? secrecy_of(*assignment, (size_t)(sign - *assignment)) : NOT_SECRET;

		if (secrecy && strlen(sign + 1) >= HOST_SECRET_MIN && sign[1] != '/' &&
		    (secrecy != MAY_BE_KEY || has_long_run(sign + 1)))
			list_add(&secrets, sign + 1);
	}
	return secrets;
}

static const char *redact_after(const struct words *hosts, const char *option, const char *text)
{
	struct words secrets = { 0 };

	list_each (secret, hosts)
		words_add(&secrets, strstr(text, *secret) ? *secret : NULL);
	find_in_text(text, &secrets);
	if (option && *option == '-' && is_secret_value(secrecy_of(option, strlen(option)), text))
		return HIDDEN;
	/* Each replacement copies the text, so a text that is full of secrets is hidden whole. */
	if (secrets.count > 16)
		return HIDDEN;
	list_each (secret, &secrets)
		text = text_replace(text, *secret, HIDDEN);
	return text;
}

const char *redact_text(const char *text)
{
	const struct words hosts = hosts_secrets();

	return redact_after(&hosts, NULL, text);
}

struct words redact_words(const struct words *words)
{
	const struct words hosts = hosts_secrets();
	struct words redacted = { 0 };

	list_each (word, words)
		list_add(&redacted,
			 redact_after(&hosts, word > words->items ? word[-1] : NULL, *word));
	return redacted;
}
