"""The add-on's signals, sent through the crawler's signal manager like Scrapy's own."""

job_opened = object()
"""The job is known to be this spider's. Arguments: `job`, its folder or URL, and its `notes`."""

links_stored = object()
"""Links that the job did not know are in it, queued or refused. Arguments: `links`."""

records_stored = object()
"""A batch is safe in the job. Arguments: `records`."""

summing_up = object()
"""A receiver may add remarks to the summary. Arguments: `report`, and the job's `reader`."""

run_ended = object()
"""A run that could start is over, and its job is closed. Arguments: `report`, a `RunReport`."""

run_failed = object()
"""Arguments: `error`. If this has a receiver, that tells the user, and nothing is logged."""
