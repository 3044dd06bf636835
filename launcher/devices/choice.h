/* Which of the devices that the hooks listed a job gets. It knows no vendor. */
#pragma once

#include "launcher/devices/device.h"

/*
 * For a scheduler that says how many of a class the job has, and not which: as many become the
 * job's, and the rest are no longer allotted. is_counted says that it hands out the node's, even if
 * this job has none.
 */
void devices_grant(const struct device_options *asked, const char *group,
		   const struct device_specs *counts, bool is_counted, struct devices *devices);
/* What a step's own request amounts to, where it is for fewer than were granted; else no text. */
struct device_spec devices_share_of_step(const char *group, const struct device_specs *counts,
					 const struct devices *devices);
/*
 * Sets chosen, for free devices before those in use. Without a flag for its kind, a device is
 * chosen if a scheduler allotted it.
 */
int devices_choose(const struct device_options *asked, bool scheduled, struct listing *listing,
		   struct error *err);
/* Refuses an FPGA of this job's that another job has, and tells of such a GPU. */
int devices_check_sharing(bool scheduled, const struct devices *devices, struct error *err);
