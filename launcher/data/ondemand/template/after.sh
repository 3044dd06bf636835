# Sourced once script.sh has been started. A first pull of the image can take minutes.
# shellcheck shell=bash disable=SC2154 # the portal's job script sets these variables
for ((waited = 0; waited < 900; waited += 5)); do
	wait_until_port_used "$host:$port" 5 && return
	kill -0 "$SCRIPT_PID" 2>/dev/null || break
done
echo 'Jupyter has not started; the reason is above.'
clean_up 1
