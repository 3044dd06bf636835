#include "launcher/devices/needs.h"

int needs_ask(struct hooks *hooks, json_t *request, struct needs *needs, struct error *err)
{
	*needs = (struct needs){ 0 };
	list_each (hook, hooks) {
		const json_t *answer, *entry;
		size_t index;

		if (!hook_knows(hook, "needs") ||
		    !(json_array_size(hook->named_files) || json_text_at(request, "model")))
			continue;
		if (hook_start(hook, "needs", request, err) < 0 ||
		    !(answer = hook_finish(hook, err)))
			return -1;
		if (!needs->model && hook_is_in(hook, "fpga"))
			needs->model = json_text_at(answer, "model");
		json_array_foreach (json_object_get(answer, "needs"), index, entry)
			if (json_text_at(entry, "file"))
				list_add(&needs->files,
					 { hook, json_text_at(entry, "file"),
					   json_text_at(entry, "model"),
					   !json_is_false(json_object_get(entry, "device")) });
	}
	return 0;
}

bool needs_only_emulator(const struct needs *needs, const struct hook *hook)
{
	bool any = false;

	list_each (need, &needs->files) {
		if (hook && need->hook != hook)
			continue;
		if (need->device)
			return false;
		any = true;
	}
	return any;
}
