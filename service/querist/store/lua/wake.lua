#!lua
-- Makes sure that a worker attends to the session, and returns 1 if that takes a Celery message.
if not field('version') then
  call('SREM', DIRTY, ID)
  return 0
end
return summon()
