version: 1
name: read-uncommitted-fixed
description: Consumers that read only what is committed never see an aborted transfer.
extends: read-uncommitted

consumer:
  isolation.level: read_committed
