#!/bin/sh
# A first install starts nothing: Apache's NameServer may still hold the port. An upgrade restarts a node that runs.
set -e

if ! getent passwd routelog >/dev/null; then
  useradd --system --user-group --home-dir /var/lib/routelog --no-create-home --shell /usr/sbin/nologin routelog
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart routelog.service
fi
