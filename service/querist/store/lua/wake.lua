#!lua
-- Asks for a round, so that a worker loads the session; with ARGV 'prepare', for a look at its
-- features too; with 'index', only for the signatures that are missing.
-- include: tasks
if not field('version') then return end
if ARGV[1] == 'prepare' then prepare()
elseif ARGV[1] == 'index' then index_texts()
elseif not work_lease('round') then wake() end
