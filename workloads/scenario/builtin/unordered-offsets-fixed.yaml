version: 1
name: unordered-offsets-fixed
description: The connector reads its rows in the order of their ids, so an offset covers only what has been acknowledged.
extends: unordered-offsets

connector:
  order.by: id
