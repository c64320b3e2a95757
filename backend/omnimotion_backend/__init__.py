"""RPC plumbing, the job queue, the database and the object store."""
