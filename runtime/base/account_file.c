#include "runtime/base/account_file.h"

#include <stdlib.h>

#include "runtime/base/text.h"

enum { NAME_FIELD = 0, ID_FIELD = 2, GID_FIELD = 3, MEMBERS_FIELD = 3, HOME_FIELD = 5 };

/* The kernel reserves the highest number to mean "no change". */
bool account_parse_id(const char *text, uint32_t *id)
{
	if (!*text || text[strspn(text, "0123456789")] || strtoull(text, NULL, 10) >= UINT32_MAX)
		return false;
	*id = (uint32_t)strtoull(text, NULL, 10);
	return true;
}

static const char *field(const struct words *fields, size_t index)
{
	return index < fields->count ? fields->items[index] : "";
}

struct accounts accounts_parse(const char *text)
{
	struct words lines = text_split(text, '\n');
	struct accounts accounts = { 0 };

	list_each (line, &lines) {
		const struct words fields = text_split(text_trimmed(*line), ':');
		struct account account = { field(&fields, NAME_FIELD),
					   .home = field(&fields, HOME_FIELD),
					   .members = field(&fields, MEMBERS_FIELD) };

		account_parse_id(field(&fields, GID_FIELD), &account.gid);
		if (account_parse_id(field(&fields, ID_FIELD), &account.id))
			list_add(&accounts, account);
	}
	return accounts;
}

const struct account *accounts_find(const struct accounts *accounts, const char *name)
{
	uint32_t id = 0;
	bool is_number = account_parse_id(name, &id);

	list_each (account, accounts)
		if (is_number ? account->id == id : equal(account->name, name))
			return account;
	return NULL;
}
