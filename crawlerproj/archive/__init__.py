"""The WARC archive of a job, in a folder or on S3."""
