version: 1
name: unclean-election
description: An unclean election makes a replica the leader that lacks committed records.
extends: queue

topic:
  unclean.leader.election.enable: true

faults: default:partition,one-way,clog,crash,stop,pause,isolate
