/* The variables that berth submit sets in a pod, and the pod's termination message. */
#pragma once

#define POD_SECONDS_VARIABLE "BERTH_TIME_LIMIT"
#define POD_ARRAY_VARIABLE "BERTH_ARRAY"

/* Replaces the message in the pod's status. Outside a pod it does nothing. */
void pod_set_termination_message(const char *text);
