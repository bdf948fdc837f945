#!/bin/sh
# The data directory and the user stay. dpkg says "remove", and rpm says 0, unless this is an upgrade.
set -e

if [ "$1" = remove ] || [ "$1" = 0 ]; then
  if [ -d /run/systemd/system ]; then
    systemctl disable --now routelog.socket routelog.service
  fi
fi
