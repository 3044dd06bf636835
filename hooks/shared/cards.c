#include "hooks/shared/cards.h"

#include <stdlib.h>
#include <strings.h>

#include "hooks/shared/nodes.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/text.h"

struct cards cards_granted(const struct cards *all)
{
	struct cards granted = { 0 };

	list_each (card, all)
		if (card->nodes.count && node_is_granted(card->nodes.items[0]))
			list_add(&granted, *card);
	return granted;
}

const struct card *cards_find(const struct cards *cards, const char *id)
{
	list_each (card, cards)
		if (strcasecmp(card->id, id) == 0)
			return card;
	return NULL;
}

int cards_requested(const struct cards *all, const json_t *request, struct cards *chosen,
		    struct error *err)
{
	struct words ids = json_words_at(request, "devices");

	*chosen = (struct cards){ 0 };
	list_each (id, &ids) {
		const struct card *card = cards_find(all, *id);

		if (!card)
			return fail(err, "%s has gone; see berth device list", *id);
		if (card->problem)
			return fail(err, "%s: %s", *id, card->problem);
		list_add(chosen, *card);
	}
	return chosen->count ? 0 : fail(err, "the request names no device");
}

static const struct card *find_entry(const struct cards *among, const char *entry)
{
	const struct card *found = cards_find(among, entry);

	if (found)
		return found;
	if (*entry && !entry[strspn(entry, "0123456789")]) {
		unsigned long long index = strtoull(entry, NULL, 10);

		return index < among->count ? &among->items[index] : NULL;
	}
	list_each (card, among) {
		if (!card->uuid || strlen(entry) <= strlen("GPU-") ||
		    strncasecmp(card->uuid, entry, strlen(entry)) != 0)
			continue;
		if (found)
			return NULL;
		found = card;
	}
	return found;
}

int allotment_narrow(struct allotment *allotment, const char *name, const char *value,
		     struct error *err)
{
	bool means_none = !*value || text_matches(value, "-1 NoDevFiles");
	struct words entries = means_none ? (struct words){ 0 } : text_split(value, ',');
	struct cards kept = { 0 };

	list_each (entry, &entries) {
		const struct card *card = find_entry(&allotment->cards, text_trimmed(*entry));

		if (!card)
			return fail(err,
				    "%s=%s: '%s' is none of the %zu devices that it can choose "
				    "among; correct or unset it",
				    name, value, *entry, allotment->cards.count);
		if (!cards_find(&kept, card->id))
			list_add(&kept, *card);
	}
	*allotment =
		(struct allotment){ kept, .reason = format("%s=%s leaves it out", name, value) };
	return 0;
}

struct allotment allotment_by_nodes(const struct cards *all, const json_t *request)
{
	struct cards granted = cards_granted(all);

	return (struct allotment){ granted, .on_request = granted.count == all->count &&
							  !request_is_from_pod(request) };
}

struct allotment allotment_unnamed(const struct cards *all, const json_t *request)
{
	const char *scheduler = json_text_at(request, "scheduler");

	if (scheduler && equal(scheduler, "slurm"))
		return (struct allotment){
			.reason = "the job has no GPU; ask the scheduler for one"
		};
	return (struct allotment){ cards_granted(all),
				   .on_request = scheduler && !request_is_from_pod(request) };
}

const char *cards_indices(const struct cards *all, const struct cards *chosen)
{
	struct words indices = { 0 };

	list_each (card, chosen) {
		const struct card *place = cards_find(all, card->id);
		size_t index = 0;

		list_each (other, all)
			index += other < place && cards_find(chosen, other->id);
		list_add(&indices, format("%zu", index));
	}
	return text_join(&indices, ",");
}

static const char *problem_of(const struct card *card, const char *common)
{
	const char *problem = card->problem;

	list_each (node, &card->nodes)
		problem = problem ? problem : node_problem(*node);
	return problem || !common ? problem : node_problem(common);
}

static json_t *describe(const struct card *card, const char *problem, bool allotted,
			bool on_request)
{
	return json_pack("{so s[s*] so so so so ss* ss* sI sb sb sb so}", "id",
			 json_from_text(card->id), "aliases", card->uuid, "model",
			 json_from_text(card->model), "models", json_from_words(&card->models),
			 "nodes", json_from_words(&card->nodes), "management_nodes",
			 json_from_words(&card->management_nodes), "shell", card->shell, "driver",
			 card->driver, "memory_bytes", (json_int_t)card->memory_bytes, "allotted",
			 allotted, "on_request", on_request, "unsuitable", card->unsuitable,
			 "problem", json_from_text(problem));
}

void cards_answer(const struct cards *all, const struct allotment *allotment, const char *common,
		  json_t *answer)
{
	list_each (card, &allotment->cards)
		answer_add(answer, "devices",
			   describe(card, problem_of(card, common), true, allotment->on_request));
	list_each (card, all) {
		if (cards_find(&allotment->cards, card->id))
			continue;

		const char *problem = problem_of(card, common);

		answer_add(answer, "devices",
			   describe(card, problem ? problem : allotment->reason, false, false));
	}
}
