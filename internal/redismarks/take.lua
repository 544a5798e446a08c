-- KEYS: the key that says since when the marks are whole, then the marks.
-- ARGV: 1 to restart that time, a mark's lifetime in s, a hold's in ms, then each mark's holder.
-- A held mark reads "<order key> <attempt> <time taken>", and a released one is empty.
-- Returns for how many ms the marks have been whole, then for each mark
-- 0 if it is new, 1 if it was there, or 2 if another key holds it.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local lifetime, holdTime = ARGV[2], tonumber(ARGV[3])

local since = ARGV[1] ~= '1' and redis.call('GET', KEYS[1]) or now
redis.call('SET', KEYS[1], since, 'EX', lifetime)

local reply = { now - since }
for i = 2, #KEYS do
  local holder = ARGV[i + 2]
  local held = holder .. ' ' .. now
  if redis.call('SET', KEYS[i], held, 'NX', 'EX', lifetime) then
    reply[i] = 0
  else
    local key, taken = string.match(redis.call('GET', KEYS[i]), '^(%S+) %S+ (%d+)$')
    if key and key ~= string.match(holder, '^%S+') and now - taken < holdTime then
      redis.call('EXPIRE', KEYS[i], lifetime)
      reply[i] = 2
    else
      redis.call('SET', KEYS[i], held, 'EX', lifetime)
      reply[i] = 1
    end
  end
end
return reply
