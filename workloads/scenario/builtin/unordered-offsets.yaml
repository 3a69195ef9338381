version: 1
name: unordered-offsets
description: A connector hands rows over in another order than their offsets, so a stored offset passes rows that the next task never sends.
extends: connect-source

connect:
  offset.flush.interval.ms: 1000

connector:
  order.by: none

# Such an offset is only a risk. The run fails when a row is lost.
allow: [early-offset]
