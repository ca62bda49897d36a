-- The tables hold three new things that format 1 would misread:
--
--   marks.value               is sealed. One that starts with any byte but 1 is from format 1, and is plain.
--   chunks.sealed             is empty, with job_ids 'lost', in a row that stands for records which damage took.
--   idempotency_keys.answer   may have a reply whose list of rejections was left out to save room.

ALTER TABLE idempotency_keys ADD COLUMN source INTEGER; -- a checksum of its name

-- In the lane's own partition, no record that is still to be released lies before this offset.
ALTER TABLE lanes ADD COLUMN broker_offset INTEGER;
