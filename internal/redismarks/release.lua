-- KEYS: the marks. ARGV: each mark's holder. A mark that has changed hands is left alone.
for i = 1, #KEYS do
  local held = redis.call('GET', KEYS[i])
  if held and string.sub(held, 1, #ARGV[i]) == ARGV[i] then
    redis.call('SET', KEYS[i], '', 'KEEPTTL')
  end
end
return 0
