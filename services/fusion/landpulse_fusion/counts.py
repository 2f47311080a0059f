"""Keeps the count of check-ins in each cell's record up to date.

A busy feed changes thousands of counts a second and nothing else, so Redis copies them into the
records itself. That is atomic, so whoever does it last leaves the latest counts.
"""

import time
from collections.abc import Sequence
from typing import Any

from landpulse_fusion.history import ADVANCE
from landpulse_shared.store import Store

__all__ = ["recount"]

_CELLS_AT_ONCE = 500
# In JSON, the marker cannot be part of a string.
_RECOUNT = f"""{ADVANCE}
local marker, now = ',"checkins":', table.remove(ARGV)
local totals = {{}}
for partition = 4, #KEYS do
  for i, pair in ipairs(redis.call('HMGET', KEYS[partition], unpack(ARGV))) do
    totals[i] = (totals[i] or 0) + (pair and string.match(pair, '%d+$') or 0)
  end
end
local changed, fields = {{}}, {{'updated', now}}
for i, record in ipairs(redis.call('HMGET', KEYS[3], unpack(ARGV))) do
  local _, before = string.find(record or '', marker, 1, true)
  if before then
    local _, last, count = string.find(record, '^(%d+)', before + 1)
    if tonumber(count) ~= totals[i] then
      table.insert(changed, ARGV[i])
      table.insert(fields, ARGV[i])
      table.insert(fields, record:sub(1, before) .. totals[i] .. record:sub(last + 1))
    end
  end
end
if #changed > 0 then
  redis.call('HSET', KEYS[3], unpack(fields))
  advance(changed)
end
"""


def recount(pipe: Any, store: Store, cells: Sequence[int]) -> None:
    """For those of `cells` that have a record."""
    keys = store.keys
    names = keys.sequence, keys.changed, keys.map, *map(keys.counts, range(store.partitions))
    for start in range(0, len(cells), _CELLS_AT_ONCE):
        some = cells[start : start + _CELLS_AT_ONCE]
        pipe.eval(_RECOUNT, len(names), *names, *some, round(time.time(), 3))
