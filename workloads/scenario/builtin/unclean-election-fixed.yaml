version: 1
name: unclean-election-fixed
description: The partition waits for a replica that has all committed records.
extends: unclean-election

topic:
  unclean.leader.election.enable: false
