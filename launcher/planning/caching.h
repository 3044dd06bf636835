/* Plans how a job that mounts a SIF or a pack uses what this node has of them, and adds to it. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/request/config.h"
#include "runtime/plan/plan.h"

/* The descriptors lock the image's hot files against eviction. The first is of their directory. */
struct held_hot_files LIST_OF(int);

/* Call this when the plan has its root, its packs and its limits. */
void plan_caching(const struct image *image, const struct config *config, struct plan *plan,
		  struct held_hot_files *held);

/* Whether a tmp cleaner or rm has removed hot files in such a way that the job could notice. */
bool hot_files_were_cleaned_away(const struct held_hot_files *held);
void hot_files_release(struct held_hot_files *held);
