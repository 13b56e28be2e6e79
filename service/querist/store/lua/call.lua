#!lua flags=allow-oom
-- Queues a task that the API waits for (store/calls.py). ARGV: the task's name, its id, the queue.
-- include: tasks
queue_message(ARGV[1], ARGV[2], ARGV[3])
