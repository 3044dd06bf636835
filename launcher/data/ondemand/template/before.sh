# Sourced by the portal's job script, which then hands host, port and password to the browser.
# shellcheck shell=bash disable=SC2034
port=$(find_port)
password=$(create_passwd 32)
export JUPYTER_TOKEN=$password
