/* The name of a process, as in /proc/PID/comm. It is a struct so that it can be copied by value. */
#pragma once

struct process_name {
	char text[16];
};
