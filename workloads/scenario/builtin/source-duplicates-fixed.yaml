version: 1
name: source-duplicates-fixed
description: Records and their offsets are written in one transaction, so each row arrives exactly once.
extends: source-duplicates

connect:
  exactly.once.source.support: enabled
