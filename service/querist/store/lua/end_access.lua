#!lua flags=allow-oom
-- Ends one annotator's access to a session. ARGV: the annotator.
-- include: access
return end_access(ARGV[1])
